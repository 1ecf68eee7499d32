"""Measures the faithfulness of highlights, by deleting the top three or three random phrases. Prints JSON.

    python -m benchmarks.deletion CORPUS

CORPUS is as for `benchmarks.active_learning`. The default CNN learns from the training labels. Each flagged test
chart is then scored again, once without its top highlights and once without as many random phrases of the same lengths.
"""

import argparse
import json
import random
from pathlib import Path

import numpy as np

from benchmarks.data import ignore_progress, read_csv
from phenotyping.engine.api import resolve_settings
from phenotyping.engine.documents import Document, Resources
from phenotyping.engine.embeddings.word2vec import train_word_vectors
from phenotyping.engine.explanation.highlights import unpack_highlights
from phenotyping.engine.hints import Hints
from phenotyping.engine.preprocessing.tokenizer import tokenize
from phenotyping.engine.scoring import ChartScore, Scorer
from phenotyping.engine.training import FitResult, Trainer, TrainingExample

PHRASE_COUNT = 3

Span = tuple[int, int]


def get_top_highlights(score: ChartScore) -> list[Span]:
    return [
        (item.start, item.end) for item in unpack_highlights(score.highlights) if item.weight > 0 and not item.echo
    ][:PHRASE_COUNT]


def sample_random_phrases(text: str, reference_spans: list[Span], generator: random.Random) -> list[Span]:
    tokens = tokenize(text)
    lengths = [len(tokenize(text[start:end]).surface_forms) for start, end in reference_spans]
    first_tokens = [generator.randint(0, len(tokens.starts) - length) for length in lengths]
    return [
        (tokens.starts[first_token], tokens.ends[first_token + length - 1])
        for first_token, length in zip(first_tokens, lengths, strict=True)
    ]


def blank_spans(text: str, spans: list[Span]) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def score_deletions(fit: FitResult, resources: Resources, texts: list[str]) -> dict[str, list[float]]:
    """Return the probabilities of the flagged `texts`: unchanged, and after each kind of deletion."""
    scorer = Scorer([fit.classifier], resources)
    generator = random.Random(0)

    def score(notes: list[str]) -> list[ChartScore]:
        return scorer.score([[Document(note)] for note in notes], [[None] * len(notes)])[0]

    scored = zip(texts, score(texts), strict=True)
    flagged = [(text, get_top_highlights(item)) for text, item in scored if item.probability >= fit.threshold]
    versions = {
        "whole": [text for text, _ in flagged],
        "without_highlights": [blank_spans(text, spans) for text, spans in flagged],
        "without_random": [blank_spans(text, sample_random_phrases(text, spans, generator)) for text, spans in flagged],
    }
    return {name: [item.probability for item in score(notes)] for name, notes in versions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    directory = parser.parse_args().corpus
    notes = {row["note_id"]: row for row in read_csv(directory / "notes.csv.gz")}
    train = [row | {"note": notes[row["note_id"]]} for row in read_csv(directory / "labels-train.csv")]
    test_texts = [notes[row["note_id"]]["text"] for row in read_csv(directory / "labels-test.csv")]
    resources = Resources(
        train_word_vectors(lambda: (row["text"] for row in notes.values()), seed=0, on_progress=ignore_progress)
    )
    trainer = Trainer(kind="cnn", input="words", settings=resolve_settings("cnn", {}), resources=resources, seed=0)
    results: dict[str, list[tuple[float, bool]]] = {}
    for name in list(train[0])[1:-1]:
        examples = [
            TrainingExample([Document(row["note"]["text"])], row["note"]["patient_id"], row[name] == "1")
            for row in train
        ]
        fit = trainer.fit(examples, ignore_progress, hints=Hints(name))
        for version, probabilities in score_deletions(fit, resources, test_texts).items():
            results.setdefault(version, []).extend((item, item >= fit.threshold) for item in probabilities)
    means = {version: np.mean(rows, 0).round(3).tolist() for version, rows in results.items()}
    metrics = {version: dict(zip(("probability", "flagged"), row, strict=True)) for version, row in means.items()}
    print(json.dumps({"flags": len(results["whole"]), **metrics}, indent=2))


if __name__ == "__main__":
    main()
