"""The preview of a file of labels."""

from collections.abc import Mapping

from annotations.importing.answer_files import AnswerFile
from annotations.importing.cells import MAX_LISTED_VALUE_COUNT, AnswerCell
from annotations.importing.ratings import describe_single_ratings
from annotations.phenotypes.scales import MAX_OPTION_LENGTH
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from phenotyping.imports.previews.base import ImportPreview, ValuePreview, build_columns


def preview_labels(file: AnswerFile) -> ImportPreview:
    """Return a preview with no sample cells, since the admin may also be a rater who must stay blind to them."""
    preview = ImportPreview(file.format, build_columns(file.table, file.meanings, []), asks=["rater"])
    if file.has_unmarked_answers:
        preview.asks.append("unmarked_absent")
    try:
        cells_by_name = file.read_cells()
        preview.remarks = [*_describe_cells(file, cells_by_name), *file.table.skipped.report, *file.remarks]
    except UserError as error:
        preview.problem = str(error)
    preview.values = _list_values(file)
    return preview


def _describe_cells(file: AnswerFile, cells_by_name: Mapping[str, list[AnswerCell]]) -> list[str]:
    chart_ids = {cell.chart_id for cells in cells_by_name.values() for cell in cells}
    chart_count = format_count(len(chart_ids), "chart")
    phenotype_count = format_count(len(cells_by_name), "phenotype")
    remarks = [f"It has answers for {chart_count} and {phenotype_count}."]
    if new_names := [name for name in cells_by_name if not file.values.find_phenotype(name)]:
        remarks.append(f"These phenotypes are new, and will be created: {', '.join(new_names)}.")
    raters = {cell.rater.casefold() for cells in cells_by_name.values() for cell in cells if cell.rater}
    if raters and not file.options.rater:
        remarks.append(f"It has ratings by {format_count(len(raters), 'rater')}.")
        remarks += describe_single_ratings(cells_by_name)
    return remarks


def _list_values(file: AnswerFile) -> list[ValuePreview]:
    """Return the values in alphabetical order, which stays the same as they are mapped and discloses no row."""
    unrecognized_values = [
        value for value, _ in file.collector.unrecognized_values.most_common() if len(value) <= MAX_OPTION_LENGTH
    ]
    meanings = dict.fromkeys(unrecognized_values[:MAX_LISTED_VALUE_COUNT], "") | file.values.meanings_by_value
    return [ValuePreview(value, meaning) for value, meaning in sorted(meanings.items())]
