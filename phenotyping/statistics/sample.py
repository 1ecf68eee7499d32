"""The labelled and scored charts from which every classification metric is computed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phenotyping.statistics.thresholds import reaches_threshold

type FloatArray = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]
type IntArray = NDArray[np.int64]

# Metrics are shown only for a sample with at least this many positive charts and this many negative charts.
MIN_CLASS_COUNT = 5
RESAMPLE_COUNT = 1000
RESAMPLE_BATCH_SIZE = 100
BOOTSTRAP_SEED = 0


class SampleRow(NamedTuple):
    """One chart of a sample. Models store their held-out rows as JSON arrays in this field order."""

    chart_id: int
    patient_id: int
    label: bool
    probability: float
    weight: float


class ConfusionCell(StrEnum):
    """A cell of the confusion matrix. The values are public: they are API keys and URL parameters."""

    TRUE_POSITIVES = "found"
    FALSE_NEGATIVES = "missed"
    FALSE_POSITIVES = "mistaken"
    TRUE_NEGATIVES = "cleared"


@dataclass(frozen=True)
class ScoredSample:
    """Labelled charts with one model's probabilities, as parallel arrays in ascending order of chart id."""

    chart_ids: IntArray
    patient_ids: IntArray
    labels: BoolArray
    probabilities: FloatArray
    weights: FloatArray
    """The inverse of each chart's inclusion probability."""

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, int, bool, float, float]]) -> Self:
        """Build a sample from `rows`, whose fields are those of `SampleRow`."""
        table = np.array(sorted(rows), float).reshape(-1, len(SampleRow._fields))
        chart_ids, patient_ids, labels, probabilities, weights = table.T
        return cls(chart_ids.astype(np.int64), patient_ids.astype(np.int64), labels > 0, probabilities, weights)

    def __len__(self) -> int:
        return len(self.chart_ids)

    @property
    def positive_count(self) -> int:
        return int(self.labels.sum())

    @property
    def negative_count(self) -> int:
        return len(self) - self.positive_count

    @property
    def has_enough_cases(self) -> bool:
        return min(self.positive_count, self.negative_count) >= MIN_CLASS_COUNT

    @property
    def is_weighted(self) -> bool:
        return len(np.unique(self.weights)) > 1

    @property
    def is_independent(self) -> bool:
        """Whether the charts are equally weighted and of distinct patients, as DeLong's and McNemar's tests assume."""
        return len(np.unique(self.patient_ids)) == len(self) and not self.is_weighted

    def select(self, mask: BoolArray) -> Self:
        """Return the subsample of the charts for which `mask` is true."""
        return type(self)(*(getattr(self, field.name)[mask] for field in fields(self)))

    def split_by_outcome(self, threshold: float) -> dict[ConfusionCell, IntArray]:
        """Return the chart ids in each cell of the confusion matrix at `threshold`."""
        flagged = reaches_threshold(self.probabilities, threshold)
        return {
            ConfusionCell.TRUE_POSITIVES: self.chart_ids[flagged & self.labels],
            ConfusionCell.FALSE_NEGATIVES: self.chart_ids[~flagged & self.labels],
            ConfusionCell.FALSE_POSITIVES: self.chart_ids[flagged & ~self.labels],
            ConfusionCell.TRUE_NEGATIVES: self.chart_ids[~flagged & ~self.labels],
        }

    def generate_bootstrap_weights(self) -> Iterator[FloatArray]:
        """Yield the resamples of a cluster bootstrap over patients, in batches of shape (resamples, charts).

        A chart's weight in a resample is its sampling weight times the number of times that its patient was drawn.
        The seed is fixed, so samples of the same charts get the same resamples.

        Source: Field and Welsh (2007), JRSS B 69(3), 369-390.
        """
        patient_ids, patient_indices = np.unique(self.patient_ids, return_inverse=True)
        patient_count = len(patient_ids)
        generator = np.random.default_rng(BOOTSTRAP_SEED)
        for _ in range(RESAMPLE_COUNT // RESAMPLE_BATCH_SIZE):
            resamples = generator.integers(patient_count, size=(RESAMPLE_BATCH_SIZE, patient_count))
            draw_counts = np.array([np.bincount(resample, minlength=patient_count) for resample in resamples], float)
            yield draw_counts[:, patient_indices] * self.weights
