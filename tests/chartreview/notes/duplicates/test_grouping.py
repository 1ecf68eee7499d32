"""Grouping duplicate notes and charts by their sketches."""

import hashlib
import random

import pytest

from chartreview.notes.duplicates.grouping import find_duplicate_groups
from chartreview.notes.duplicates.sketches import compute_sketches
from chartreview.notes.models import compute_digest
from tests.support.duplicates import generate_report, generate_text


def sketch_texts(texts):
    return compute_sketches(texts, list(map(compute_digest, texts)))


def generate_chinese_text(seed):
    return "".join(map(chr, random.Random(seed).choices(range(0x4E00, 0x5000), k=200)))


def find_groups(texts, chart_ids=None):
    return find_duplicate_groups(sketch_texts(texts), range(len(texts)), chart_ids or range(len(texts)))


@pytest.mark.parametrize("word_count", [5, 12, 60, 3000])
@pytest.mark.parametrize("pattern", ["{text} Visit {number}.", "Visit {number}. {text}"])
def test_texts_that_differ_by_a_visit_number_are_duplicates(word_count, pattern):
    texts = [pattern.format(text=generate_text(number // 5, word_count), number=number) for number in range(100)]
    assert find_groups(texts).charts == {frozenset(range(start, start + 5)) for start in range(0, 100, 5)}


def test_an_edited_copy_is_a_duplicate_and_a_text_that_shares_half_is_not():
    texts = []
    for seed in range(30):
        words = generate_text(seed, 400).split()
        edited = ["Addendum", *words[:200], "changed", *map(str.upper, words[210:])]
        texts += [" ".join(words), "\n".join(edited), " ".join(words[:200]) + generate_text(seed + 100, 200)]
    assert find_groups(texts).charts == {frozenset({start, start + 1}) for start in range(0, 90, 3)}


def test_an_edited_copy_is_found_in_a_script_without_spaces():
    first = generate_chinese_text(1)
    second = generate_chinese_text(2)
    assert find_groups([first, second, f"{first[:100]}再診{first[100:]}"]).charts == {frozenset({0, 2})}


def test_the_stored_bytes_of_a_sketch_never_change():
    texts = ["", "7", "No fever.", "BP 120/80 µg\xa0Café, immunohistochemistry negative 🙂 today", "糖尿病の既往 あり"]
    sketches = sketch_texts([*texts, "one two " * 300])
    expected_hash = "33d3e1576d7444e36f77d366c41149310c3099e468b15bf8f6f4daa80b3813cb"
    assert hashlib.sha256(sketches.tobytes()).hexdigest() == expected_hash


def test_a_sketch_does_not_depend_on_the_other_texts_of_its_batch():
    texts = [generate_text(1), "7", "no fever", "糖尿病の既往", generate_text(2, 20_000), "🙂", generate_text(3)]
    assert sketch_texts(texts).tobytes() == b"".join(sketch_texts([text]).tobytes() for text in texts)


@pytest.mark.parametrize("report_count", [100, 3000])
@pytest.mark.parametrize("positive_interval", [3, 20])
def test_templated_reports_are_not_duplicates(report_count, positive_interval):
    texts = [generate_report(number, positive=number % positive_interval == 0) for number in range(report_count)]
    assert len(set().union(*find_groups(texts).charts)) <= 0.02 * report_count


def test_a_copy_is_found_under_a_long_shared_header():
    header = generate_text(999, 200)
    texts = [f"{header} {generate_text(number // 2, 50)} Visit {number}." for number in range(60)]
    assert find_groups(texts).charts == {frozenset({start, start + 1}) for start in range(0, 60, 2)}


def test_the_ends_of_a_copy_forward_chain_share_no_group():
    words = generate_text(0, 3200).split()
    texts = [" ".join(words[start : start + 200]) for start in range(0, 3000, 10)]
    groups = find_groups(texts).charts
    assert all(frozenset({index, index + 1}) in groups for index in range(len(texts) - 1))
    assert max(max(group) - min(group) for group in groups) < 10


@pytest.mark.slow
def test_a_hundred_thousand_copies_make_one_group_and_no_pairs():
    template = "The heart is normal in size and both lungs are clear."
    groups = find_groups([template] * 100_000 + [f"{template} Film {number}." for number in range(10_000)])
    assert groups == (set(), set(), {frozenset(range(100_000))}, 110_000)


@pytest.mark.parametrize("other_count", [0, 3000])
@pytest.mark.parametrize(("copy_count", "expected_count"), [(20, 0), (21, 42)])
def test_notes_with_too_many_copies_to_compare_are_counted_as_templates(other_count, copy_count, expected_count):
    texts = [f"{generate_text(number % 2, 80)} Visit {number}." for number in range(2 * copy_count)]
    texts += [generate_text(seed + 2, 20) for seed in range(other_count)]
    assert find_groups([*texts, "No fever."]).template_note_count == expected_count


def test_charts_are_duplicates_only_if_most_of_one_is_in_the_other():
    charts = {1: [1, 2, 3], 2: [3, 2, 1, 4], 3: [1, 5, 6, 7], 4: [6]}
    notes = [(chart, f"{generate_text(seed)} Visit {chart}.") for chart, seeds in charts.items() for seed in seeds]
    chart_ids, texts = zip(*notes, strict=True)
    assert find_groups(texts, chart_ids).charts == {frozenset({1, 2}), frozenset({3, 4})}
