"""The registry of exportable tables."""

from collections.abc import Callable
from dataclasses import dataclass

from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.exports.queries import RowIterator
from phenotyping.exports.tables import (
    annotations,
    concepts,
    dataset,
    measurements,
    metrics,
    notes,
    predictions,
    prevalence,
)


@dataclass(frozen=True)
class TableExport:
    summary: str
    columns: tuple[str, ...]
    """Empty if the columns depend on the study. The first row then names them."""
    generate_rows: Callable[[Actor], RowIterator]
    confirmation: str = ""
    """The question to ask before an export that has a side effect. Such an export needs a POST request."""
    list_warnings: Callable[[Study], list[str]] | None = None
    """Returns the sentences that the `export` command prints. The page shows only `summary`."""


EXPORTS = {
    "dataset": TableExport(
        "For analysis: a row a chart, with its attributes, labels and probabilities.", (), dataset.generate_dataset_rows
    ),
    "codebook": TableExport(
        "What each column of the dataset means.", dataset.CODEBOOK_COLUMNS, dataset.generate_codebook_rows
    ),
    "notes": TableExport("Every note’s text.", notes.NOTE_COLUMNS, notes.generate_note_rows),
    "ratings": TableExport(
        "Each rater’s answers, as they stand and as first given.",
        annotations.RATING_COLUMNS,
        annotations.generate_rating_rows,
    ),
    "labels": TableExport("Settled labels.", annotations.LABEL_COLUMNS, annotations.generate_label_rows),
    "agreement": TableExport(
        "Cohen’s kappa for each pair of raters.", annotations.AGREEMENT_COLUMNS, annotations.generate_agreement_rows
    ),
    "predictions": TableExport(
        "The active models’ probability for every chart.",
        predictions.PREDICTION_COLUMNS,
        predictions.generate_prediction_rows,
    ),
    "highlights": TableExport(
        "Where each decisive phrase is, and its weight.",
        predictions.HIGHLIGHT_COLUMNS,
        predictions.generate_highlight_rows,
    ),
    "metrics": TableExport(
        "The active models’ metrics on the test set. Each export counts as a test-set evaluation.",
        metrics.METRIC_COLUMNS,
        metrics.generate_metric_rows,
        confirmation="This counts as a test-set evaluation, and the study report will say so. Export the metrics?",
    ),
    "prevalence": TableExport(
        "Each prevalence round’s estimates, by chart and by patient.",
        prevalence.ESTIMATE_COLUMNS,
        prevalence.generate_estimate_rows,
    ),
    "strata": TableExport(
        "The counts that those estimates rest on.", prevalence.STRATUM_COLUMNS, prevalence.generate_stratum_rows
    ),
    "measurements": TableExport(
        "Each measured value in the notes, with its name and unit.",
        measurements.MEASUREMENT_COLUMNS,
        measurements.generate_measurement_rows,
    ),
    "concepts": TableExport(
        "Where each concept is, and whether it is negated.", concepts.CONCEPT_COLUMNS, concepts.generate_concept_rows
    ),
    "note_nlp": TableExport(
        "The same as an OMOP NOTE_NLP table. OMOP accepts only note ids that are whole numbers.",
        concepts.NOTE_NLP_COLUMNS,
        concepts.generate_note_nlp_rows,
        list_warnings=notes.list_omop_id_warnings,
    ),
}
