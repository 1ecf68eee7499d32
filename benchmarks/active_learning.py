"""Measures how many labels active learning needs to reach the average precision of random order. Prints JSON.

    python -m benchmarks.active_learning CORPUS [--dev] [--seeds 1] [--only one|all] [--cache DIRECTORY]

CORPUS is a directory with notes.csv.gz (note_id, patient_id, text), labels-train.csv and labels-test.csv (note_id and a
0/1 column a phenotype). The training labels stand in for raters. Charts are picked by the product's own code, from
each phenotype's name alone, and with its fraction of random charts. Models are the default CNN. `one` labels for one
phenotype at a time, and `all` for every phenotype at once. Under either order, a phenotype with too few cases to
train is ranked by its keyword matches. `--dev` tests on a third of the training labels, and reads no test label.
"""

import argparse
import json
import os
import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import django
import numpy as np
from django.core.management import call_command
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score

from benchmarks.data import ignore_progress, read_csv
from phenotyping.engine import active_learning
from phenotyping.engine.api import resolve_settings
from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.documents import Document, Resources
from phenotyping.engine.embeddings.word2vec import train_word_vectors
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.errors import TooFewLabelsError
from phenotyping.engine.hints import Hints
from phenotyping.engine.scoring import Scorer
from phenotyping.engine.training import Trainer, TrainingExample

RANDOM_SIZES = (100, 200, 400)


@dataclass
class LabelledCorpus:
    """The first `pool_size` charts can be selected for labelling, and the rest are the test set."""

    charts: list[tuple[Document]]
    patients: list[str]
    labels: dict[str, BoolArray]
    matches: dict[str, FloatArray]
    pool_size: int
    resources: Resources


def score_keyword_matches(notes: Path, names: list[str]) -> dict[str, dict[str, float]]:
    """Return the keyword score by phenotype name and note id, from a temporary study."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ |= {"CHARTREVIEW_HOME": home, "DJANGO_SETTINGS_MODULE": "chartreview.settings"}
        django.setup()
        from annotations.phenotype_management.actions import create_phenotype
        from chartreview.notes.queries import get_published_charts
        from chartreview.studies.access import get_study_operator
        from phenotyping.keywords.ranking import compute_keyword_scores

        call_command("import_notes", str(notes), "--study", "Simulation")
        actor = get_study_operator("Simulation")
        ids = dict(get_published_charts(actor.study).values_list("pk", "external_id"))
        scores = {name: compute_keyword_scores(actor, create_phenotype(actor=actor, name=name)) for name in names}
        return {name: {ids[chart]: score for chart, score in item.items()} for name, item in scores.items()}


def load_corpus(directory: Path, cache: Path, *, dev: bool) -> LabelledCorpus:
    notes, train = (
        {row["note_id"]: row for row in read_csv(directory / "notes.csv.gz")},
        read_csv(directory / "labels-train.csv"),
    )
    names = list(train[0])[1:]
    cache_file = cache / f"{directory.name}.pickle"
    if not cache_file.exists():
        vectors = train_word_vectors(
            lambda: (row["text"] for row in notes.values()), seed=0, on_progress=ignore_progress
        )
        cache_file.write_bytes(
            pickle.dumps((vectors.to_bytes(), score_keyword_matches(directory / "notes.csv.gz", names)))
        )
    vectors, matches = pickle.loads(cache_file.read_bytes())
    rows = (
        np.random.default_rng(0).permutation(train).tolist() if dev else train + read_csv(directory / "labels-test.csv")
    )
    return LabelledCorpus(
        charts=[(Document(notes[row["note_id"]]["text"]),) for row in rows],
        patients=[notes[row["note_id"]]["patient_id"] for row in rows],
        labels={name: np.array([row[name] == "1" for row in rows]) for name in names},
        matches={name: np.array([matches[name].get(row["note_id"], 0.0) for row in rows]) for name in names},
        pool_size=len(train) * 2 // 3 if dev else len(train),
        resources=Resources(WordVectors.from_bytes(vectors)),
    )


class Simulation:
    def __init__(self, corpus: LabelledCorpus, seed: int) -> None:
        self.corpus = corpus
        self.seed = seed
        self.order = np.random.default_rng(seed).permutation(corpus.pool_size).tolist()
        settings = resolve_settings("cnn", {})
        self.trainer = Trainer(kind="cnn", input="words", settings=settings, resources=corpus.resources, seed=seed)
        self.results: dict[tuple[str, int], list[dict[str, float]]] = {}

    def label_in_random_order(self) -> None:
        for size in RANDOM_SIZES:
            self.train_and_evaluate("random", list(self.corpus.labels), dict.fromkeys(self.order[:size], 1.0))

    def label_actively(self, strategy: str, names: list[str], max_label_count: int) -> None:
        corpus = self.corpus
        reserved = round(active_learning.RANDOM_FRACTION * max_label_count)
        random_charts = self.order[:reserved]
        candidates = self.order[reserved:]
        weights: dict[int, float] = {}
        probabilities: dict[str, FloatArray] = {}
        while len(weights) < max_label_count:
            size = min(max_label_count, len(weights) + active_learning.get_retraining_batch_size(len(weights)))
            weights |= dict.fromkeys(random_charts[: round(active_learning.RANDOM_FRACTION * size)], 1.0)
            unlabelled = [chart for chart in candidates if chart not in weights]
            picked = active_learning.select_candidates(
                [
                    active_learning.compute_acquisition_scores(
                        corpus.matches[name][unlabelled],
                        probabilities[name][unlabelled] if name in probabilities else None,
                    )
                    for name in names
                ],
                size - len(weights),
                patients=[corpus.patients[chart] for chart in unlabelled],
                duplicate_groups=[[corpus.charts[chart]] for chart in unlabelled],
                known_groups=[corpus.charts[chart] for chart in {*weights, *random_charts}],
                seed=self.seed,
            )
            weights |= {unlabelled[number]: active_learning.SELECTED_CHART_WEIGHT for number in picked}
            probabilities = self.train_and_evaluate(strategy, names, weights)

    def train_and_evaluate(self, strategy: str, names: list[str], weights: dict[int, float]) -> dict[str, FloatArray]:
        """Train on the charts in `weights` and record the test metrics. Return all probabilities by phenotype."""
        corpus = self.corpus
        classifiers = {}
        for name in names:
            labels = corpus.labels[name]
            examples = [
                TrainingExample(corpus.charts[index], corpus.patients[index], bool(labels[index]), weights[index])
                for index in weights
            ]
            try:
                classifiers[name] = self.trainer.fit(examples, ignore_progress, hints=Hints(name)).classifier
            except TooFewLabelsError:
                continue
        scorer = Scorer(list(classifiers.values()), corpus.resources)
        scores = scorer.score(corpus.charts, [[None] * len(corpus.charts)] * len(classifiers))
        probabilities = {
            name: np.array([item.probability for item in row]) for name, row in zip(classifiers, scores, strict=True)
        }
        for name in names:
            test_labels, ranking = (
                item[corpus.pool_size :]
                for item in (corpus.labels[name], probabilities.get(name, corpus.matches[name]))
            )
            metrics = {
                "ap": average_precision_score(test_labels, ranking),
                "cases": corpus.labels[name][list(weights)].sum(),
            }
            if name in probabilities:
                metrics["f1"] = f1_score(test_labels, ranking >= classifiers[name].calibration.threshold)
                metrics["brier"] = brier_score_loss(test_labels, ranking)
            self.results.setdefault((strategy, len(weights)), []).append(metrics)
        return probabilities


def summarize_simulations(simulations: list[Simulation]) -> dict[str, Any]:
    curves: dict[str, dict[int, dict[str, float]]] = {}
    for strategy, size in simulations[0].results:
        runs = [run for item in simulations for run in item.results[strategy, size]]
        curves.setdefault(strategy, {})[size] = {
            name: round(float(np.mean([run[name] for run in runs if name in run])), 3)
            for name in ("ap", "f1", "brier", "cases")
            if any(name in run for run in runs)
        }
    label_counts = {
        strategy: {
            size: next((labels for labels, item in curve.items() if item["ap"] >= target["ap"]), None)
            for size, target in curves.get("random", {}).items()
        }
        for strategy, curve in curves.items()
        if strategy != "random"
    }
    return {"labels_to_match_random_order": label_counts, "curves": curves}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", choices=["random", "one", "all"])
    parser.add_argument("--cache", type=Path, help="keeps the word vectors and keyword matches")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        corpus = load_corpus(options.corpus, options.cache or Path(directory), dev=options.dev)
    simulations = [Simulation(corpus, seed) for seed in range(options.seeds)]
    for simulation in simulations:
        if options.only in (None, "random"):
            simulation.label_in_random_order()
        if options.only in (None, "one"):
            for name in corpus.labels:
                simulation.label_actively("one", [name], max(RANDOM_SIZES) // 2)
        if options.only in (None, "all"):
            simulation.label_actively("all", list(corpus.labels), max(RANDOM_SIZES))
    print(json.dumps(summarize_simulations(simulations), indent=1))


if __name__ == "__main__":
    main()
