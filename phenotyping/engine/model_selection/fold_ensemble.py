"""The meta-estimator that cross-validates an estimator which does not handle folds itself."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.base import Estimator, FeatureWeight, FitContext
from phenotyping.engine.documents import Resources
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.limits import MAX_FOLDS
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.serialization import storage
from phenotyping.engine.serialization.validation import validate_condition

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch, SymbolEncoder

# Stored names. A member's arrays are stored as "fold<index>.<name>".
MEMBERS_KEY = "members"


class FoldEnsemble(Estimator):
    """One instance of `member_class` per fold. A chart's logit is the weighted mean of the members' logits."""

    member_class: ClassVar[type[Estimator]]
    members: Sequence[Estimator] = ()

    def fit(self, charts: ChartBatch, labels: BoolArray, *, sample_weight: FloatArray, context: FitContext) -> Self:
        members = []
        for fold, rows in enumerate(context.iterate_training_rows()):
            member = self.member_class(self.input, self.settings)
            member_context = _build_member_context(context, fold, rows)
            member.fit(charts.select(rows), labels[rows], sample_weight=sample_weight[rows], context=member_context)
            members.append(member)
        return self._set_members(members)

    def prepare(self, resources: Resources, encoder: SymbolEncoder) -> Self:
        return copy(self)._set_members([member.prepare(resources, encoder) for member in self.members])

    def decision_function(self, charts: ChartBatch) -> FloatArray:
        return self.explain(charts).output.logits

    def explain(self, charts: ChartBatch) -> Explanation:
        """Combine the members' explanations. Members' echoes are not combined, so the result has none."""
        logits = np.zeros(len(charts))
        has_evidence = np.zeros(len(charts), bool)
        has_non_affirmed = np.zeros(len(charts), bool)
        contributions = []
        non_affirmed = []
        for explanation, weights in self._iterate_explanations(charts):
            logits += weights * explanation.output.logits
            has_evidence |= explanation.output.has_evidence & (weights > 0)
            has_non_affirmed |= explanation.output.has_non_affirmed_evidence & (weights > 0)
            contributions.append(explanation.contributions.scale(weights[explanation.contributions.charts]))
            non_affirmed.append(explanation.non_affirmed.select(weights[explanation.non_affirmed.charts] > 0))
        output = ModelOutput(logits, has_evidence, has_non_affirmed)
        return Explanation(output, Spans.concatenate(contributions), Spans.concatenate(non_affirmed))

    def list_features(self, fold_weights: FloatArray) -> list[FeatureWeight] | None:
        features: dict[str, FeatureWeight] = {}
        for member, fold_weight in zip(self.members, fold_weights.tolist(), strict=True):
            member_features = member.list_features(np.ones(1))
            if member_features is None:
                return None
            for feature in member_features:
                previous_weight = features[feature.name].weight if feature.name in features else 0.0
                features[feature.name] = feature._replace(weight=previous_weight + fold_weight * feature.weight)
        return sorted(features.values(), key=lambda feature: (-feature.weight, feature.name))

    def to_arrays(self) -> storage.NamedArrays:
        arrays = {MEMBERS_KEY: storage.encode_json({"symbols": [member.symbols for member in self.members]})}
        for fold, member in enumerate(self.members):
            arrays |= {f"fold{fold}.{name}": array for name, array in member.to_arrays().items()}
        return arrays

    @classmethod
    def from_arrays(cls, input: str, arrays: storage.NamedArrays, symbols: list[str]) -> Self:
        validate_condition(MEMBERS_KEY in arrays, "it has wrong parts")
        symbol_lists = storage.decode_json(arrays[MEMBERS_KEY], format_name="model").get("symbols", [])
        has_folds = isinstance(symbol_lists, list) and 1 <= len(symbol_lists) <= MAX_FOLDS
        validate_condition(has_folds and all(map(storage.is_text_list, symbol_lists)), "its symbols are not text")
        members = []
        for fold, member_symbols in enumerate(symbol_lists):
            prefix = f"fold{fold}."
            member_arrays = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
            members.append(cls.member_class.from_arrays(input, member_arrays, member_symbols))
        return cls(input, settings={})._set_members(members)

    def validate_for_sharing(self) -> None:
        for member in self.members:
            member.validate_for_sharing()

    def _set_members(self, members: list[Estimator]) -> Self:
        self.members = members
        self.fold_count = len(members)
        self.symbols = sorted({symbol for member in members for symbol in member.symbols})
        return self

    def _iterate_explanations(self, charts: ChartBatch) -> Iterator[tuple[Explanation, FloatArray]]:
        """Yield the explanation and the per-chart weights of each member that has a weight for any chart."""
        member_charts = charts.with_fold_weights(np.ones((len(charts), 1)))
        for member, weights in zip(self.members, charts.fold_weights.T, strict=True):
            if weights.any():
                yield member.explain(member_charts), weights


def get_multifold_class(estimator_class: type[Estimator], input: str) -> type[Estimator]:
    """Return `estimator_class` if it handles folds on `input`, and otherwise a `FoldEnsemble` of it."""
    if estimator_class.get_capabilities(input).handles_folds:
        return estimator_class

    class BoundFoldEnsemble(FoldEnsemble):
        member_class = estimator_class
        title = estimator_class.title
        summary = estimator_class.summary

    return BoundFoldEnsemble


def _build_member_context(context: FitContext, fold: int, rows: IndexArray) -> FitContext:
    """Return `context` restricted to the training `rows` of `fold`, with no hints from its held-out patients."""

    def report_progress(fraction: float, *, epoch: int = 0, loss: float | None = None) -> None:
        context.report_progress((fold + fraction) / context.fold_count, epoch=epoch, loss=loss)

    patients = [context.patients[row] for row in rows]
    return replace(
        context,
        patients=patients,
        patient_groups=[context.patient_groups[row] for row in rows],
        folds=np.full(len(rows), -1),
        fold_count=1,
        hints=context.hints.exclude_patients(set(context.patients) - set(patients)),
        report_progress=report_progress,
    )
