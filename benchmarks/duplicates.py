"""Measures what near-duplicate detection costs on a corpus: charts left out, accuracy and CPU time. Prints JSON.

    python -m benchmarks.duplicates NOTES --labels TRAIN.csv TEST.csv [--model logistic]
    python -m benchmarks.duplicates NOTES --label-column COLUMN

NOTES is a CSV file, which may be gzipped, with a note_id column. `--label-column` makes a phenotype of each of that
column's three commonest values. Each phenotype is trained with near-duplicates detected, and with identical charts
alone detected. If both training sets are equal then so are the models, and none is trained.
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import django
import numpy as np
from django.core.management import call_command
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.data import ignore_progress, read_csv, write_table
from phenotyping.engine.api import resolve_settings
from phenotyping.engine.scoring import Scorer
from phenotyping.engine.training import Trainer

if TYPE_CHECKING:
    from annotations.phenotypes.models import Phenotype
    from chartreview.studies.models import Study
    from phenotyping.scoring.tasks.documents import DocumentLoader
    from phenotyping.training.tasks.training_sets import TrainingSet

STUDY_NAME = "Duplicates"
PHENOTYPE_COUNT = 3


def write_column_labels(notes: Path, column: str, study: Study, output_path: Path) -> Path:
    """A note is positive if any row with the same text has the value, since a corpus may list it under several."""
    from chartreview.notes.queries import get_published_notes

    digests = dict(get_published_notes(study).values_list("external_id", "digest"))
    values = {row["note_id"]: row[column] for row in read_csv(notes) if row["note_id"] in digests}
    values_by_digest = defaultdict(set)
    for note_id, value in values.items():
        values_by_digest[digests[note_id]].add(value)
    names = [name for name, _ in Counter(values.values()).most_common(PHENOTYPE_COUNT)]
    rows = ([note_id, *(int(name in values_by_digest[digests[note_id]]) for name in names)] for note_id in values)
    return write_table(output_path, ["note_id", *names], rows)


def measure_indexing(study: Study) -> dict[str, float]:
    from chartreview.notes.duplicates.indexing import DuplicateIndex
    from chartreview.notes.duplicates.models import NoteSketch

    NoteSketch.objects.all().delete()
    index = DuplicateIndex(study.pk)
    start = time.process_time()
    index.store_missing_sketches()
    sketched = time.process_time()
    index.save_groups(index.find_groups())
    return {"sketching_cpu_s": round(sketched - start, 2), "grouping_cpu_s": round(time.process_time() - sketched, 2)}


def keep_identical_groups_only(study: Study) -> None:
    from chartreview.notes.duplicates.grouping import DuplicateGroups, group_identical_charts
    from chartreview.notes.duplicates.indexing import DuplicateIndex
    from chartreview.notes.queries import get_published_notes

    chart_ids, digests = zip(*get_published_notes(study).values_list("chart", "digest"), strict=True)
    DuplicateIndex(study.pk).save_groups(DuplicateGroups(set(), set(), group_identical_charts(chart_ids, digests)))


def evaluate_on_test_set(
    document_loader: DocumentLoader, phenotype: Phenotype, training_set: TrainingSet, kind: str
) -> list[float]:
    """Return the test AUROC and average precision."""
    trainer = Trainer(
        kind=kind, input="words", settings=resolve_settings(kind, {}), resources=document_loader.resources, seed=0
    )
    classifier = trainer.fit(training_set.examples, ignore_progress).classifier
    labels = list(phenotype.labels.filter(current=True, chart__patient__split="test"))
    charts = list(document_loader.load_charts({label.chart_id: label.last_note_id for label in labels}).values())
    [scores] = Scorer([classifier], document_loader.resources).score(charts, [[None] * len(charts)])
    test_labels = [label.positive for label in labels]
    probabilities = [score.probability for score in scores]
    return [roc_auc_score(test_labels, probabilities), average_precision_score(test_labels, probabilities)]


def measure_training(study: Study, kind: str) -> dict[str, Any]:
    from chartreview.records.scope import WHOLE_CHART_SCOPE
    from phenotyping.scoring.tasks.documents import DocumentLoader
    from phenotyping.training.tasks.training_sets import TrainingSetLoader

    document_loader = DocumentLoader(study, None, None, WHOLE_CHART_SCOPE)
    training_set_loader = TrainingSetLoader(document_loader)
    phenotypes = list(study.phenotypes.all())
    training_sets = {"near": list(map(training_set_loader.load, phenotypes))}
    keep_identical_groups_only(study)
    training_sets["identical_only"] = list(map(training_set_loader.load, phenotypes))
    is_unchanged = training_sets["near"] == training_sets["identical_only"]

    results: dict[str, Any] = {"models_are_identical": is_unchanged}
    for name, sets in training_sets.items():
        results[name] = {
            "trained_on": len(sets[0].examples),
            "left_out": sets[0].duplicate_count,
            "grouped_patients": sets[0].grouped_patient_count,
        }
        if not is_unchanged:
            metrics = [
                evaluate_on_test_set(document_loader, *pair, kind) for pair in zip(phenotypes, sets, strict=True)
            ]
            auroc, average_precision = np.mean(metrics, axis=0).round(4).tolist()
            results[name] |= {"auroc": auroc, "average_precision": average_precision}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path)
    labels = parser.add_mutually_exclusive_group(required=True)
    labels.add_argument("--labels", type=Path, nargs="+")
    labels.add_argument("--label-column")
    parser.add_argument("--model", choices=["logistic", "sparse-logistic", "naive-bayes"], default="logistic")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ.pop("DATABASE_URL", None)
        os.environ |= {"CHARTREVIEW_HOME": data_directory, "DJANGO_SETTINGS_MODULE": "chartreview.settings"}
        django.setup()
        from chartreview.studies.access import get_study_operator

        call_command("import_notes", str(options.notes), "--study", STUDY_NAME)
        study = get_study_operator(STUDY_NAME).study
        output_path = Path(data_directory, "labels.csv")
        for path in options.labels or [write_column_labels(options.notes, options.label_column, study, output_path)]:
            call_command("import_labels", str(path), "--study", STUDY_NAME)
        print(json.dumps(measure_indexing(study) | measure_training(study, options.model)))


if __name__ == "__main__":
    main()
