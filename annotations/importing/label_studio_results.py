"""Reads the `result` list of a Label Studio annotation. A control is one input of the labelling form."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotations.importing.answer_words import (
    EMPTY_SELECTION_VALUES,
    HEDGE_VALUES,
    SIDE_BY_VALUE,
    UNSURE_VALUES,
    normalize_value,
)
from annotations.importing.marks import Mark, Region, build_marks, build_qualifiers, build_taxonomy_region
from annotations.importing.values import ValueReader

NAME_LIST_CONTROL_PATTERN = re.compile(
    r"label|pheno|dx|diagnos|condition|comorbid|disease|finding|problem|symptom|class|categor|choice|topic|tag",
    re.IGNORECASE,
)
ANSWERS_IN_NAME_LISTS = EMPTY_SELECTION_VALUES.union(UNSURE_VALUES, HEDGE_VALUES, ("other", "normal"))
"""The answers that a list of phenotypes often offers as its last choices."""
DEFAULT_CONTROL = "label"

type Result = Mapping[str, Any]


@dataclass
class ParsedResults:
    choices: dict[str, list[str]] = field(default_factory=dict)
    """The choices for the whole task, by control."""
    regions: list[Region] = field(default_factory=list)
    has_relations: bool = False
    has_unread_results: bool = False


def parse_results(results: Sequence[Result], values: ValueReader) -> ParsedResults:
    """The results that describe one region have the same `id`."""
    parsed = ParsedResults()
    groups = defaultdict(list)
    relations_by_region = defaultdict(set)
    for index, result in enumerate(results):
        if result.get("type") == "relation":
            parsed.has_relations = True
            relations_by_region[result["from_id"]].add(index)
            relations_by_region[result["to_id"]].add(index)
        elif _list_labels(result) or _list_paths(result):
            groups[result.get("id") or _get_span(result) or index].append(result)
        else:
            parsed.has_unread_results = True

    for key, group in groups.items():
        if any(_list_labels(result) or _get_span(result) for result in group):
            region = _parse_region(group, values)
            region.keys |= relations_by_region[key]
            parsed.regions.append(region)
        else:
            for result in group:
                _add_task_result(parsed, result, values)
    return parsed


def find_questions(all_results: Iterable[ParsedResults], values: ValueReader) -> set[str]:
    """Return the controls whose choices are answers. The choices of each other control are names of phenotypes."""
    selections_by_control = defaultdict(set)
    for results in all_results:
        for control, choices in results.choices.items():
            selections_by_control[control].add(tuple(choices))
    return {
        control for control, selections in selections_by_control.items() if _is_question(control, selections, values)
    }


def read_answers(
    results: ParsedResults, questions: Collection[str], values: ValueReader
) -> tuple[dict[str, str], list[Mark]]:
    """Return the answer to each of `questions` that has one, and the marks."""
    answers = {}
    regions = list(results.regions)
    for control, choices in results.choices.items():
        if control in questions:
            answers[control] = ", ".join(choices)
        else:
            regions += [Region(control, [choice]) for choice in choices]
    return answers, build_marks(regions, values)


def _is_question(control: str, selections: Collection[Sequence[str]], values: ValueReader) -> bool:
    choices = {choice for selection in selections for choice in selection}
    names = [choice for choice in choices if not values.is_answer(choice)]
    if any(map(values.find_phenotype, names)):
        return False
    if values.find_phenotype(control):
        return True
    answers = set(map(normalize_value, choices.difference(names))) - ANSWERS_IN_NAME_LISTS
    if answers & SIDE_BY_VALUE.keys():
        return True
    if any(len(selection) > 1 for selection in selections):
        return False
    return bool(answers) or not NAME_LIST_CONTROL_PATTERN.search(control)


def _add_task_result(parsed: ParsedResults, result: Result, values: ValueReader) -> None:
    control = _get_control(result)
    for path in _list_paths(result):
        if len(path) == 1 and "choices" in result["value"]:
            parsed.choices.setdefault(control, []).append(path[0])
        else:
            parsed.regions.append(build_taxonomy_region(control, path, values))


def _parse_region(results: Sequence[Result], values: ValueReader) -> Region:
    """The choices of a labelled region qualify its labels. Those of a region with no label can name phenotypes."""
    labelled_results = [result for result in results if _list_labels(result)]
    region = Region(_get_control((labelled_results or results)[0]))
    for result in results:
        region.labels += _list_labels(result)
        if span := _get_span(result):
            region.keys.add(span)
        for path in _list_paths(result):
            if "taxonomy" in result["value"] or not labelled_results:
                path_region = build_taxonomy_region(region.control, path, values)
                region.labels += path_region.labels
                choices = path_region.qualifiers
            else:
                choices = path[-1:]
            for choice in choices:
                region.qualifiers += build_qualifiers(_get_control(result), choice)
    return region


def _get_control(result: Result) -> str:
    return str(result.get("from_name") or DEFAULT_CONTROL)


def _get_span(result: Result) -> tuple[str, ...] | None:
    value = result["value"]
    if "start" not in value:
        return None
    return str(result.get("to_name")), *(str(value.get(key)) for key in ("start", "end", "startOffset", "endOffset"))


def _list_labels(result: Result) -> list[str]:
    """The key depends on the kind of data: "labels", "hypertextlabels", "paragraphlabels" and so on."""
    return [str(label) for key, labels in result["value"].items() if key.endswith("labels") for label in labels]


def _list_paths(result: Result) -> list[list[str]]:
    """Return each choice as a path from the root. Only a taxonomy or nested choices have longer paths."""
    choices = result["value"].get("choices") or result["value"].get("taxonomy") or ()
    return [list(map(str, choice)) if isinstance(choice, list) else [str(choice)] for choice in choices]
