"""Marks: phenotypes that a file names as found, by a ticked choice, a highlighted region or an item of a list."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from annotations.importing.answer_words import SIDE_BY_VALUE, is_answer_word, normalize_value
from annotations.importing.values import ValueReader
from annotations.phenotypes.scales import AnswerSide
from chartreview.notes.missing_values import is_missing

PRESENCE_CONTROL_NAMES = ("assertion", "status", "polarity", "presence", "affirmed", "confirmed", "sublabel value")


class Mark(NamedTuple):
    name: str
    """Empty if the region has only answers, such as "Negated"."""
    qualifiers: Sequence[str]
    """Answers that apply to the region. With none, the mark means present."""
    control: str
    """The name of the question or column that the mark is from."""


@dataclass
class Region:
    """A span of text or a selected choice."""

    control: str
    labels: list[str] = field(default_factory=list)
    """Names of phenotypes, possibly mixed with answers."""
    qualifiers: list[str] = field(default_factory=list)
    keys: set[object] = field(default_factory=set)
    """Its offsets and its relations. Two regions with a common key describe the same finding."""


def build_marks(regions: Iterable[Region], values: ValueReader) -> list[Mark]:
    """Return a mark for each name in `regions`. A region with no name qualifies those that have a key in common."""
    named_regions = []
    unnamed_regions = []
    for region in regions:
        labels = [label.strip() for label in region.labels if not is_missing(label)]
        names = [label for label in labels if not values.is_answer(label)]
        qualifiers = [*region.qualifiers, *filter(values.is_answer, labels)]
        if names:
            named_regions.append(Region(region.control, names, qualifiers, region.keys))
        elif qualifiers:
            unnamed_regions.append(Region(region.control, [], qualifiers, region.keys))

    qualifiers_by_key: dict[object, set[str]] = defaultdict(set)
    for region in unnamed_regions:
        for key in region.keys:
            qualifiers_by_key[key].update(region.qualifiers)
    marks = []
    for region in named_regions:
        linked_qualifiers = sorted(qualifier for key in region.keys for qualifier in qualifiers_by_key[key])
        marks += [Mark(name, [*region.qualifiers, *linked_qualifiers], region.control) for name in region.labels]
    named_keys = {key for region in named_regions for key in region.keys}
    marks += [Mark("", region.qualifiers, region.control) for region in unnamed_regions if not region.keys & named_keys]
    return marks


def build_taxonomy_region(control: str, path: Sequence[str], values: ValueReader) -> Region:
    """Return a region with the last name in `path`, and with its answers, as in Findings > Cough > Absent."""
    names = [part for part in path if not values.is_answer(part)]
    return Region(control, names[-1:], list(filter(values.is_answer, path)))


def build_qualifiers(control: str, choice: str) -> list[str]:
    """Return what `choice` says about a region. A yes or no depends on `control`: "negated: yes" means absent."""
    value = normalize_value(choice)
    side = SIDE_BY_VALUE.get(value)
    if side in (None, AnswerSide.SENIOR) or value in ("present", "absent", "positive", "negative"):
        return [choice] if value else []
    control_word = normalize_value(control.replace("_", " ")).removeprefix("is ")
    if control_word in PRESENCE_CONTROL_NAMES or SIDE_BY_VALUE.get(control_word) == AnswerSide.POSITIVE:
        return [choice]
    if is_answer_word(control_word):
        return [control_word] if side == AnswerSide.POSITIVE else []
    return [f"{control}: {choice}"]
