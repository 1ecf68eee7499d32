"""Importing codes, results or medications, each of which belongs to an encounter in the roster."""

import re
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.missing_values import is_missing_or_unknown
from chartreview.notes.models import Import
from chartreview.notes.tables import Table, TableRow
from chartreview.records.icd import parse_icd_version
from chartreview.records.importing.columns import RECORD_COLUMN_ALIASES
from chartreview.records.importing.numbers import detect_decimal_separator, parse_number
from chartreview.records.models import Fact, FactKind, RepeatedFact, get_fact_noun, normalize_fact_name
from chartreview.studies.models import Study

NAME_MEANINGS = {FactKind.CODE.value: "code", FactKind.RESULT.value: "test", FactKind.MEDICATION.value: "medication"}
"""For each kind of fact, the meaning of the column that holds its name."""
POSITIVE_PATTERN = re.compile(r"(presumptive(ly)? )?((pos|positive|detected|present|reactive|yes|true)\b|\++$)")
NEGATIVE_PATTERN = re.compile(r"(neg|negative|no|non|not|nonreactive|none|absent|false|undetected)\b")
UNAVAILABLE_PATTERN = re.compile(
    r"no(?:t| )\s*(?:done|performed|tested|available|applicable|reported|collected|specimen|sample|result|data)"
)
NUMBER_LIKE_PATTERN = re.compile(r"[-+(]?\d[\d.,\s]*[-)]?")

UNREADABLE_NUMBER_REASON = "Imported with no number, because it is ambiguous or unreadable"
UNMATCHED_REASON = "Skipped, for having no name or an encounter that is not in the roster"


class _MatchedRow(NamedTuple):
    """A row whose encounter is in the roster."""

    row_number: int
    encounter_pk: int
    name: str
    icd_version: int | None
    result: str


class _FactValues(NamedTuple):
    """The columns of `Fact` that make two facts equal."""

    encounter_id: int
    kind: str
    name: str
    icd_version: int | None
    positive: bool | None
    number: float | None


class FactFile:
    """The distinct facts of a file, divided into new ones and those that the study already has."""

    def __init__(self, study: Study, table: Table, rows: Iterable[TableRow], kind: str) -> None:
        self._kind = kind
        self._table = table
        self._new_facts = self._parse_facts(self._match_rows(study, rows))
        self._repeated_fact_pks: list[int] = []
        self._separate_stored_facts()

    def preview(self) -> list[str]:
        """Return sentences on what `store` would do."""
        return self._build_report("New:")

    def store(self, source: Import) -> list[str]:
        """Write the facts as rows of `source`, and return the report."""
        facts = sorted(self._new_facts, key=attrgetter("encounter_id"))  # so that an encounter's are adjacent on disk
        insert_rows(Fact, [*_FactValues._fields, "source_id"], ((*fact, source.pk) for fact in facts))
        insert_rows(RepeatedFact, ["fact_id", "source_id"], ((pk, source.pk) for pk in self._repeated_fact_pks))
        update_planner_statistics(Fact, RepeatedFact)
        return self._build_report("Added")

    def _match_rows(self, study: Study, rows: Iterable[TableRow]) -> list[_MatchedRow]:
        table = self._table
        encounter_column = table.require_column("encounter_id", RECORD_COLUMN_ALIASES)
        name_column = table.require_column(NAME_MEANINGS[self._kind], RECORD_COLUMN_ALIASES)
        result_column = table.require_column("result", RECORD_COLUMN_ALIASES) if self._kind == FactKind.RESULT else None
        is_code = self._kind == FactKind.CODE
        version_column = table.find_column("icd_version", RECORD_COLUMN_ALIASES) if is_code else None
        default_version = parse_icd_version(table.header[name_column]) if is_code else None
        encounter_pks = dict(study.encounters.values_list("external_id", "pk"))
        if not encounter_pks:
            raise UserError("Import the roster of encounters first.")

        matched_rows = []
        for row in rows:
            encounter_pk = encounter_pks.get(row.get_identifier(encounter_column, "encounter_id"))
            name = normalize_fact_name(self._kind, self._read_name(row, name_column))
            if encounter_pk and name:
                icd_version = parse_icd_version(row.get_value(version_column)) or default_version
                result = row.get_value(result_column).casefold().lstrip("<>=≤≥ ")
                matched_rows.append(_MatchedRow(row.number, encounter_pk, name, icd_version, result))
            else:
                table.skipped.add(UNMATCHED_REASON, row.number)
        return matched_rows

    def _read_name(self, row: TableRow, column: int) -> str:
        if self._kind == FactKind.CODE and is_missing_or_unknown(row.cells[column]):
            return ""
        is_sodium_test = self._kind == FactKind.RESULT and row.cells[column].strip() == "NA"
        return "NA" if is_sodium_test else row.get_value(column)

    def _parse_facts(self, rows: list[_MatchedRow]) -> set[_FactValues]:
        distinct_results = {row.result for row in rows}
        decimal_separator = detect_decimal_separator(distinct_results)
        positivities = {result: _parse_positivity(result) for result in distinct_results}
        numbers = {result: parse_number(result, decimal_separator) for result in distinct_results}
        facts = set()
        for row in rows:
            number = numbers[row.result]
            facts.add(
                _FactValues(row.encounter_pk, self._kind, row.name, row.icd_version, positivities[row.result], number)
            )
            if number is None and NUMBER_LIKE_PATTERN.fullmatch(row.result):
                self._table.skipped.add(UNREADABLE_NUMBER_REASON, row.row_number)
        return facts

    def _separate_stored_facts(self) -> None:
        """Move the facts that the study already has from `_new_facts` to `_repeated_fact_pks`."""
        encounter_pks = ValueList({fact.encounter_id for fact in self._new_facts})
        stored_facts = Fact.objects.filter(encounter__in=encounter_pks, kind=self._kind)
        for pk, *values in stored_facts.values_list("pk", *_FactValues._fields):
            fact = _FactValues._make(values)
            if fact in self._new_facts:
                self._new_facts.remove(fact)
                self._repeated_fact_pks.append(pk)

    def _build_report(self, prefix: str) -> list[str]:
        noun = get_fact_noun(self._kind)
        report = [f"{prefix} {format_count(len(self._new_facts), noun)}.", *self._table.skipped.report]
        if self._repeated_fact_pks:
            report.append(f"Already in the study: {format_count(len(self._repeated_fact_pks), noun)}.")
        return report


def _parse_positivity(result: str) -> bool | None:
    """Return whether a qualitative `result` is positive, or None if it is neither positive nor negative."""
    if is_missing_or_unknown(result) or UNAVAILABLE_PATTERN.match(result):
        return None
    if POSITIVE_PATTERN.match(result):
        return True
    if NEGATIVE_PATTERN.match(result):
        return False
    return None
