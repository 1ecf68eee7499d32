"""Measure concept extraction: its speed with a vocabulary, and its context rules on labelled sentences.

python -m benchmarks.concepts VOCABULARY [LABELS_CSV ...]

A labelled file has either the columns of the ConText sentences (concept, sentence, negation, temporality and
experiencer), or the columns text, term and assertion, where an assertion is "affirmed" or the name of a modifier.
"""

import argparse
import csv
import gzip
import hashlib
import json
import re
import time
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from sklearn.metrics import precision_recall_fscore_support

from phenotyping.demo.synthetic.summaries import generate_summaries
from phenotyping.engine.concepts.default_vocabulary import build_default_vocabulary
from phenotyping.engine.concepts.extractor import EXTRACTION_BATCH_CHARACTERS, ConceptExtractor
from phenotyping.engine.concepts.mentions import ConceptMention
from phenotyping.engine.concepts.packing import pack_mentions
from phenotyping.engine.concepts.readers import read_vocabulary
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary
from phenotyping.engine.preprocessing.context.modifiers import MODIFIER_NAMES

CsvRow = dict[str, str]
# For each flag of a mention, the column that labels it and the values that mean yes.
LABELS = {
    "negated": ("negation", {"Negated"}),
    "family": ("experiencer", {"Family member", "Other"}),
    "history": ("temporality", {"Historical"}),
}


def read_lines(path: Path) -> Iterator[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        yield from file


def measure_speed(path: Path, count: int) -> dict[str, float]:
    texts = [summary.text for summary in generate_summaries(count, word_count=2000)]
    started = time.perf_counter()
    vocabulary = (
        build_default_vocabulary() if str(path) == "default" else read_vocabulary({path.name: lambda: read_lines(path)})
    )
    read = time.perf_counter()
    extractor = ConceptExtractor(vocabulary)
    extractor.extract_mentions(texts[0])  # The first note loads the triggers.
    ready = time.perf_counter()
    extracted = [
        note
        for batch in batched(texts, EXTRACTION_BATCH_CHARACTERS // len(texts[0]))
        for note in extractor.extract_batch(batch)
    ]
    done = time.perf_counter()
    mentions = sum(len(note.starts) for note in extracted)
    return {
        "concepts": len(vocabulary.concepts),
        "terms": vocabulary.term_count,
        "stored_bytes": len(vocabulary.to_bytes()),
        "seconds_to_read": round(read - started, 2),
        "seconds_to_first_note": round(ready - read, 2),
        "words_per_note": sum(len(text.split()) for text in texts) // count,
        "notes_per_second": round(count / (done - ready)),
        "mentions_per_note": mentions // count,
        "packed_bytes_per_note": sum(len(pack_mentions(note, vocabulary)) for note in extracted) // count,
    }


def is_held_out(row: CsvRow) -> bool:
    """Letter case marks the concept, so it is ignored, or one sentence could fall in both halves."""
    return hashlib.sha256(" ".join(row["sentence"].lower().split()).encode()).digest()[0] % 2 == 1


def find_labelled_mention(row: CsvRow, extractor: ConceptExtractor) -> ConceptMention | None:
    """Return the mention that most overlaps the labelled concept, which the sentence has in capitals."""
    pattern = r"\s+".join(map(re.escape, row["concept"].upper().split()))
    match = re.search(pattern, row["sentence"]) or re.search(pattern, row["sentence"], re.IGNORECASE)
    if match is None:
        return None
    overlaps = {
        mention: min(mention.end, match.end()) - max(mention.start, match.start())
        for mention in extractor.extract_mentions(row["sentence"])
    }
    return max((mention for mention in overlaps if overlaps[mention] > 0), key=overlaps.__getitem__, default=None)


def measure_context(path: Path) -> dict[str, object]:
    rows = list(csv.DictReader(read_lines(path)))
    return measure_assertions(rows) if "assertion" in rows[0] else measure_sentences(rows)


def measure_assertions(rows: list[CsvRow]) -> dict[str, object]:
    """Count the terms whose first mention has the labelled assertion. Modifiers that no row names are ignored."""
    assertions = {row["assertion"] for row in rows}
    modifier_names = [name for name in MODIFIER_NAMES.values() if name in assertions]
    errors = []
    for row in rows:
        extractor = ConceptExtractor(Vocabulary([(Concept("term", row["term"]), [row["term"]])]))
        predicted = "not found"
        if mentions := extractor.extract_mentions(row["text"]):
            predicted = next((name for name in modifier_names if getattr(mentions[0], name)), "affirmed")
        if predicted != row["assertion"]:
            errors.append(f"{row['term']}: expected {row['assertion']}, got {predicted}")
    return {"n": len(rows), "correct": len(rows) - len(errors), "errors": errors}


def measure_sentences(rows: list[CsvRow]) -> dict[str, object]:
    names = {row["concept"] for row in rows}
    extractor = ConceptExtractor(Vocabulary((Concept(name, name), [name]) for name in names))
    results = [(row, find_labelled_mention(row, extractor)) for row in rows]
    return {
        "development": compute_metrics([result for result in results if not is_held_out(result[0])]),
        "held_out": compute_metrics([result for result in results if is_held_out(result[0])]),
        "whole": compute_metrics(results),
    }


def compute_metrics(results: list[tuple[CsvRow, ConceptMention | None]]) -> dict[str, object]:
    """A concept that was not found counts as having no flag."""
    metrics: dict[str, object] = {"n": len(results), "not_found": sum(mention is None for _, mention in results)}
    for flag, (column, positive_values) in LABELS.items():
        expected = [row[column] in positive_values for row, _ in results]
        predicted = [getattr(mention, flag, False) for _, mention in results]
        measured = precision_recall_fscore_support(expected, predicted, average="binary", zero_division=0)[:3]
        rounded = {name: round(value, 3) for name, value in zip(("precision", "recall", "f1"), measured, strict=True)}
        metrics[flag] = {"positives": sum(expected), **rounded}
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="a vocabulary file in UTF-8, or the word default")
    parser.add_argument("labels", type=Path, nargs="*", help="CSV files of labelled terms")
    parser.add_argument("--notes", type=int, default=300)
    arguments = parser.parse_args()
    metrics: dict[str, object] = {"speed": measure_speed(arguments.vocabulary, arguments.notes)}
    metrics |= {path.name: measure_context(path) for path in arguments.labels}
    print(json.dumps(metrics, indent=2))


if __name__ == "__main__":
    main()
