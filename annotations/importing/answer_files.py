"""Reads a file of labels or ratings into cells, each of which names a chart."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from pathlib import Path

from annotations.importing import label_studio, redcap_columns
from annotations.importing.cells import AnswerCell, CellCollector
from annotations.importing.columns import (
    ANNOTATIONS_MEANING,
    ID_MEANINGS,
    NAMES_MEANING,
    REPEATABLE_MEANINGS,
    WIDE_MEANINGS,
    LabelImportOptions,
    get_chart_ids_by_external_id,
)
from annotations.importing.detection import LabelLayout, MeaningDetector, detect_label_layout
from annotations.importing.redcap import RedcapReader
from annotations.importing.rows import AnswerRecord, RowReader
from annotations.importing.values import ValueReader
from annotations.phenotypes.models import MAX_PHENOTYPE_COUNT
from annotations.phenotypes.queries import check_not_retired, get_all_phenotypes
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.columns import COLUMN_ALIASES, KNOWN_COLUMN_NAMES, normalize_name
from chartreview.notes.formats.base import RawTable
from chartreview.notes.formats.registry import read_table
from chartreview.notes.tables import IGNORE_MEANING, Table, TableRow, describe_format, iterate_with_progress
from chartreview.notes.uploads.inputs import ImportInput
from chartreview.studies.models import Study

MAX_ROW_COUNT = 2_000_000
MAX_REPORTED_COLUMN_COUNT = 30
UNMATCHED_ID_REASON = "Skipped, because no chart has the id"
MISSING_ID_REASON = "Skipped for having no id"
UNMARKED_REMARK = "The file records only what was marked. The rest is left unlabelled, unless you say it is absent."
UNREPORTED_COLUMN_NAMES = KNOWN_COLUMN_NAMES.difference(COLUMN_ALIASES["phenotype"], COLUMN_ALIASES["answer"])
NOTE_REFERENCE_PATTERN = re.compile(r"\A(?:DocumentReference|DiagnosticReport)/")
ENCOUNTER_REFERENCE_PATTERN = re.compile(r"\AEncounter/")
REFERENCE_PATTERNS = {"note_id": NOTE_REFERENCE_PATTERN, "encounter_id": ENCOUNTER_REFERENCE_PATTERN}


class AnswerFile:
    """The rows of a file of labels or ratings, and the meaning of each column. The constructor reads the file."""

    def __init__(
        self,
        file: ImportInput,
        study: Study,
        options: LabelImportOptions,
        on_progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        if isinstance(file, Path):
            raise UserError("Labels come in one file, not a folder.")
        self.study = study
        self.options = options
        raw_table = read_table(file)
        self.layout = detect_label_layout(raw_table.header, raw_table.format)
        is_redcap = self.layout == LabelLayout.REDCAP
        repeated_names = redcap_columns.number_repeated_names(raw_table.header) if is_redcap else {}
        self.rows = _read_rows(raw_table, on_progress)
        self.table = Table(raw_table, options.columns)  # after the rows, since a later JSON object can add a column
        self.remarks = list(raw_table.remarks)
        self._phenotypes = list(get_all_phenotypes(study))
        self.values = ValueReader(self._phenotypes, options.values, accepts_hedges=self.layout != LabelLayout.PLAIN)
        detector = MeaningDetector(self.table, self.rows, self.layout, self.values, repeated_names)
        self.meanings = detector.detect_meanings(study.unit)
        self._ambiguous_columns = detector.ambiguous_columns
        self.collector = CellCollector(
            self.values,
            skips_unrecognized=self.layout.is_label_studio,
            answer_column=self.table.header[self.meanings.index("answer")] if "answer" in self.meanings else "",
        )

    @property
    def format(self) -> str:
        if self.layout == LabelLayout.PLAIN:
            return describe_format(self.table)
        system = "Label Studio" if self.layout.is_label_studio else "REDCap"
        return f"{system}, as {self.table.raw_table.format}"

    @property
    def has_unmarked_answers(self) -> bool:
        """Whether the option `unmarked_absent` can apply to this file."""
        has_checkboxes = any(map(redcap_columns.parse_checkbox, self.table.header))
        return has_checkboxes or NAMES_MEANING in self.meanings or ANNOTATIONS_MEANING in self.meanings

    def read_cells(self) -> dict[str, list[AnswerCell]]:
        """Return the cells by phenotype name. Blank cells are omitted, since a blank does not mean absent."""
        self.table.validate_unique_meanings(REPEATABLE_MEANINGS)
        id_meaning = self._get_id_meaning()
        self._validate_answer_columns()
        row_reader = RowReader(
            self.table, self.rows, self.meanings, self.values, splits_names=not self.layout.is_label_studio
        )
        records = self._read_records(row_reader, id_meaning)
        matches = self._match_records(records, id_meaning)
        # In REDCap the option is for checkboxes only, since an empty list can be from a form that nobody opened.
        accepts_unmarked = self.layout != LabelLayout.REDCAP
        unmarked_absent = self.options.unmarked_absent and accepts_unmarked
        cells_by_name = self.collector.collect(matches, row_reader.wide_names, unmarked_absent=unmarked_absent)
        self.remarks += self.collector.remarks
        if not any(cells_by_name.values()):
            if not self.layout.is_label_studio or not (self.table.skipped.runs or self.collector.remarks):
                raise UserError(" ".join(["The file has no labels.", *self.table.skipped.report, *self.remarks]))
            cells_by_name = {}
        self._validate_phenotypes(cells_by_name)
        if self.collector.has_marks and accepts_unmarked and not unmarked_absent:
            self.remarks.append(UNMARKED_REMARK)
        if any(len(chart_ids) > 1 for _, chart_ids in matches):
            self.remarks.append(f"Each {id_meaning.removesuffix('_id')}’s label was given to all of its charts.")
        self._report_ignored_columns()
        return cells_by_name

    def _get_id_meaning(self) -> str:
        id_meanings = [meaning for meaning in self.meanings if meaning in ID_MEANINGS]
        if not id_meanings and self.layout.is_label_studio:
            raise UserError(
                f"The tasks have no {self.study.unit}_id, and “id” is Label Studio’s own task number. "
                "Choose the column that has the chart’s id in the preview, or with --column NAME=chart_id."
            )
        if len(id_meanings) != 1:
            raise UserError(f"The file needs one column of ids, such as {self.study.unit}_id.")
        return id_meanings[0]

    def _validate_answer_columns(self) -> None:
        if "answer" in self.meanings and "phenotype" not in self.meanings:
            raise UserError("A column read as answer needs one that names each row's phenotype.")
        if self._ambiguous_columns:
            name = self.table.header[self._ambiguous_columns[0]]
            raise UserError(
                f"This export does not say whether the column “{name}” is about the whole note or about each "
                "highlighted region. Export the project as JSON, or choose the column’s meaning: a phenotype’s labels "
                "(answers), or the status of the phenotypes found (status)."
            )
        answer_meanings = {*WIDE_MEANINGS, "answer", NAMES_MEANING, ANNOTATIONS_MEANING}.intersection(self.meanings)
        if not answer_meanings:
            raise UserError(
                "The file has no column of labels. Those are named after a phenotype and hold 1 or 0, yes or no, or "
                "true or false, or they list the names of phenotypes."
            )
        if ANNOTATIONS_MEANING in answer_meanings and (len(answer_meanings) > 1 or "rater" in self.meanings):
            raise UserError("Label Studio annotations cannot be imported together with a column of labels or raters.")

    def _read_records(self, row_reader: RowReader, id_meaning: str) -> list[AnswerRecord]:
        rater = self.options.rater
        if ANNOTATIONS_MEANING in self.meanings:
            annotations = label_studio.read_task_annotations(row_reader)
            return label_studio.select_records(annotations, self.table.skipped, rater=rater, keeps_raters=False)
        if self.layout.is_label_studio:
            annotations = label_studio.read_flat_annotations(row_reader)
            keeps_raters = "rater" in self.table.meaning_overrides.values()
            return label_studio.select_records(annotations, self.table.skipped, rater=rater, keeps_raters=keeps_raters)
        if self.layout == LabelLayout.REDCAP:
            reader = RedcapReader(row_reader, unmarked_absent=self.options.unmarked_absent)
            records = reader.read_records(lambda ids: get_chart_ids_by_external_id(self.study, id_meaning, ids), rater)
            self.remarks += reader.remarks
            return records
        return [row_reader.require_rater(row_reader.read_record(row)) for row in self.rows]

    def _match_records(self, records: list[AnswerRecord], id_meaning: str) -> list[tuple[AnswerRecord, list[int]]]:
        """Return each record with the charts that its id names, and report the other records as skipped."""
        chart_ids_by_external_id = self._find_charts({record.external_id for record in records} - {""}, id_meaning)
        matches = []
        for record in records:
            if chart_ids := chart_ids_by_external_id.get(record.external_id):
                if record.problem:
                    raise record.row.build_error(record.problem)
                matches.append((record, sorted(chart_ids)))
            else:
                reason = UNMATCHED_ID_REASON if record.external_id else MISSING_ID_REASON
                self.table.skipped.add(reason, record.row.number)
        if records and not matches:
            name = self.table.header[self.meanings.index(id_meaning)]
            raise UserError(
                f"No id in the file matches a chart. Import the notes first, or choose another column than “{name}”."
            )
        return matches

    def _find_charts(self, external_ids: set[str], id_meaning: str) -> Mapping[str, set[int]]:
        """Also accept a FHIR reference, such as "Encounter/7", which Cumulus writes in place of the id."""
        chart_ids = get_chart_ids_by_external_id(self.study, id_meaning, external_ids)
        pattern = REFERENCE_PATTERNS.get(id_meaning)
        unmatched_ids = external_ids - chart_ids.keys()
        if pattern and (references := {pattern.sub("", text): text for text in filter(pattern.match, unmatched_ids)}):
            referenced_chart_ids = get_chart_ids_by_external_id(self.study, id_meaning, references.keys())
            chart_ids |= {references[external_id]: ids for external_id, ids in referenced_chart_ids.items()}
        return chart_ids

    def _validate_phenotypes(self, names: Collection[str]) -> None:
        phenotypes = [phenotype for name in names if (phenotype := self.values.find_phenotype(name))]
        for phenotype in phenotypes:
            check_not_retired(phenotype)
        new_count = len(names) - len(phenotypes)
        existing_count = sum(not phenotype.retired for phenotype in self._phenotypes)
        if new_count and existing_count + new_count > MAX_PHENOTYPE_COUNT:
            raise UserError(
                f"A study can have {MAX_PHENOTYPE_COUNT} phenotypes at most. This one has {existing_count}, and the "
                f"file would add {format_count(new_count, 'phenotype')}."
            )

    def _report_ignored_columns(self) -> None:
        ignored_names = [
            name
            for name, meaning in zip(self.table.header, self.meanings, strict=True)
            if meaning == IGNORE_MEANING and name and normalize_name(name) not in UNREPORTED_COLUMN_NAMES
        ]
        if ignored_names and "answer" not in self.meanings and ANNOTATIONS_MEANING not in self.meanings:
            listed_names = ", ".join(ignored_names[:MAX_REPORTED_COLUMN_COUNT])
            unlisted_count = len(ignored_names) - MAX_REPORTED_COLUMN_COUNT
            suffix = f" and {unlisted_count:,} more" if unlisted_count > 0 else ""
            self.remarks.append(f"Not read as phenotypes: {listed_names}{suffix}.")


def _read_rows(raw_table: RawTable, on_progress: Callable[[float], None]) -> list[TableRow]:
    """Return all rows, padded to the final width of the header."""
    table = Table(raw_table)
    rows = list(islice(iterate_with_progress(table, lambda: on_progress(table.fraction_read)), MAX_ROW_COUNT + 1))
    if len(rows) > MAX_ROW_COUNT:
        raise UserError(f"The file has more than {MAX_ROW_COUNT:,} rows. Import it in parts.")
    if rows and len(rows[0].cells) < len(table.header):
        for row in rows:
            row.cells += [""] * (len(table.header) - len(row.cells))
    return rows
