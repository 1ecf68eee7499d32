"""Probabilities and highlights for charts, from any number of classifiers at once."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from phenotyping.engine.base import Estimator
from phenotyping.engine.classifier import Classifier, HeldOutFolds
from phenotyping.engine.documents import ChartDocuments, Resources
from phenotyping.engine.explanation.phrases import build_highlights
from phenotyping.engine.inputs.chart_batch import ChartBatch, Encoding, SymbolEncoder
from phenotyping.engine.model_selection.calibration import Calibration
from phenotyping.engine.parallel import get_thread_count, map_in_threads


class ChartScore(NamedTuple):
    probability: float
    highlights: bytes  # For `unpack_highlights`


class Scorer:
    """Scores batches of charts, and tokenises each chart once for all of its classifiers."""

    def __init__(self, classifiers: Sequence[Classifier], resources: Resources) -> None:
        for classifier in classifiers:
            classifier.validate_resources(resources)
        self._classifiers = classifiers
        self._estimators = _prepare_estimators(classifiers, resources)

    def score(
        self, charts: Sequence[ChartDocuments], folds: Sequence[HeldOutFolds], *, chart_ids: Sequence[int] | None = None
    ) -> list[list[ChartScore]]:
        """Return the scores of `charts`. Both `folds` and the result are indexed by [classifier][chart].

        A chart with a fold is scored by that fold's model alone, which gives a training chart an out-of-fold score.
        `chart_ids` is needed only by estimators that use structured data.
        """

        def score_slice(rows: slice) -> list[list[ChartScore]]:
            batch = ChartBatch(charts[rows], chart_ids=None if chart_ids is None else chart_ids[rows])
            return self._score_batch(batch, [classifier_folds[rows] for classifier_folds in folds])

        slice_size = max(ceil(len(charts) / get_thread_count()), 1)
        slices = [slice(start, start + slice_size) for start in range(0, len(charts), slice_size)]
        scores: list[list[ChartScore]] = [[] for _ in self._classifiers]
        for slice_scores in map_in_threads(score_slice, slices):
            for classifier_scores, new_scores in zip(scores, slice_scores, strict=True):
                classifier_scores.extend(new_scores)
        return scores

    def _score_batch(self, batch: ChartBatch, folds: Sequence[HeldOutFolds]) -> list[list[ChartScore]]:
        scores = []
        for classifier, estimator, classifier_folds in zip(self._classifiers, self._estimators, folds, strict=True):
            weighted_batch = batch.with_fold_weights(classifier.get_fold_weights(classifier_folds))
            scores.append(_score_charts(estimator, classifier.calibration, weighted_batch))
        return scores


def _prepare_estimators(classifiers: Sequence[Classifier], resources: Resources) -> list[Estimator]:
    """Prepare each classifier's estimator. Those with the same encoding share an encoder for all of their symbols."""
    encodings = [Encoding.from_capabilities(model.input, model.capabilities, resources) for model in classifiers]
    symbols: defaultdict[Encoding, set[str]] = defaultdict(set)
    for classifier, encoding in zip(classifiers, encodings, strict=True):
        symbols[encoding].update(classifier.estimator.symbols)
    encoders = {
        encoding: SymbolEncoder(encoding, encoding.build_symbol_table(sorted(encoding_symbols)), resources)
        for encoding, encoding_symbols in symbols.items()
    }

    def prepare_estimator(index: int) -> Estimator:
        return classifiers[index].estimator.prepare(resources, encoders[encodings[index]])

    indices = range(len(classifiers))
    if all(classifier.capabilities.reads_notes for classifier in classifiers):
        return map_in_threads(prepare_estimator, indices)
    # Structured data comes from the application's database connection, which belongs to the calling thread.
    return [prepare_estimator(index) for index in indices]


def _score_charts(estimator: Estimator, calibration: Calibration, charts: ChartBatch) -> list[ChartScore]:
    explanation = estimator.explain(charts)
    probabilities = calibration.predict_proba(explanation.output)
    is_flagged = probabilities >= calibration.threshold
    highlights = build_highlights(charts, explanation, slope=calibration.slope, is_flagged=is_flagged)
    return list(map(ChartScore, probabilities.tolist(), highlights, strict=True))
