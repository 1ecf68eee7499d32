"""Measures how well keyword matches rank charts with no label to learn from, and prints JSON.

    python -m benchmarks.keywords NOTES LABELS [--directory DIRECTORY]

The labels' column names are the phenotypes' names, and their cells only judge the order. A chart without a match ties
with all such. The baseline is a random order, whose average precision is the fraction of positive charts. Suggestions
are then added unread, which a person would not do. `--directory` keeps the study and its word vectors for another run.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path
from statistics import mean

import django
from sklearn.metrics import average_precision_score

from tests.support.installation import Installation

SUGGESTION_COUNT = 5


def measure_rankings() -> dict[str, object]:
    from annotations.labels.queries import get_settled_labels
    from chartreview.studies.access import get_study_operator
    from phenotyping.keywords.actions import request_related_words
    from phenotyping.keywords.ranking import compute_keyword_scores
    from phenotyping.keywords.related_words import suggest_related_words
    from tests.support.studies import run_queued_jobs

    actor = get_study_operator("Trial")
    request_related_words(actor=actor)
    run_queued_jobs(actor)
    rows = {}
    for phenotype in actor.study.phenotypes.all():
        labels = dict(get_settled_labels(actor.study).filter(phenotype=phenotype).values_list("chart", "positive"))
        started = time.process_time()
        row = {"random": mean(labels.values())}
        related = (suggest_related_words(phenotype) or [])[:SUGGESTION_COUNT]
        for name, keywords in {"name": [], "name_and_suggestions": related}.items():
            phenotype.keywords = keywords
            scores = compute_keyword_scores(actor, phenotype)
            row[name] = average_precision_score(list(labels.values()), [scores.get(chart, 0) for chart in labels])
        rows[phenotype.name] = row | {"suggestions": related, "cpu_seconds": time.process_time() - started}
    means = {name: mean(row[name] for row in rows.values()) for name in ("random", "name", "name_and_suggestions")}
    return {"phenotypes": rows, "mean_average_precision": means}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--directory", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.directory or Path(temporary_directory)
        is_new = not (directory / "home").exists()
        installation = Installation(directory)
        if is_new:
            installation.run_study_command("import_notes", options.notes.resolve())
            installation.run_study_command("import_labels", options.labels.resolve())
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="chartreview.settings")
        django.setup()
        print(json.dumps(measure_rankings(), indent=2))


if __name__ == "__main__":
    main()
