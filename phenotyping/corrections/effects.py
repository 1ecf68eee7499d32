"""The effect of corrections on a model: which it learned, and how its output differs from the previous version's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from chartreview.studies.access import Actor
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import get_note_ids_by_chart
from phenotyping.classifiers.versions import VersionChanges
from phenotyping.corrections.models import Correction
from phenotyping.corrections.queries import (
    find_pending_correction_ids,
    get_trainable_corrections,
    get_visible_corrections,
    record_corrections_shown,
)
from phenotyping.engine.api import unpack_highlights

EFFECT_GROUP_TITLES = {
    "new": "Learned in this version",
    "earlier": "Learned before too",
    "dropped": "No longer learned",
    "waiting": "Waiting for a retrain",
}
"""The keys are values of the `group` query parameter."""


class PhrasePrediction(NamedTuple):
    """One model's output for a corrected span and its chart."""

    weight: float | None
    """The span's highlight weight in log odds, or None if it has no highlight."""
    probability: float | None
    """None if the model only ranks."""
    is_flagged: bool


class CorrectionEffect(NamedTuple):
    """The output of two model versions. Each is None if that version has no stored prediction for the note."""

    correction: Correction
    previous: PhrasePrediction | None
    current: PhrasePrediction | None


@dataclass
class CorrectionEffects:
    actor: Actor
    model: TrainedModel

    @cached_property
    def previous_model(self) -> TrainedModel | None:
        changes = VersionChanges.for_model(self.model)
        return changes.previous_model if changes else None

    @cached_property
    def ids_by_group(self) -> dict[str, set[int]]:
        """The correction ids in each group of `EFFECT_GROUP_TITLES`, regardless of blinding."""
        study = self.actor.study
        current_ids = set(self.model.correction_ids)
        previous_ids = set(self.previous_model.correction_ids if self.previous_model else ())
        trainable_corrections = get_trainable_corrections(study).filter(phenotype=self.model.phenotype)
        return {
            "new": current_ids - previous_ids,
            "earlier": current_ids & previous_ids,
            "dropped": previous_ids - current_ids,
            "waiting": find_pending_correction_ids(self.model, study, trainable_corrections),
        }

    @property
    def counts_by_group(self) -> dict[str, int]:
        return {group: len(correction_ids) for group, correction_ids in self.ids_by_group.items()}

    def list_visible_ids(self, group: str) -> list[int]:
        """Return the ids of the corrections in `group` that the actor may see, newest first."""
        corrections = get_visible_corrections(self.actor).filter(phenotype=self.model.phenotype).order_by("-pk")
        return [pk for pk in corrections.values_list("pk", flat=True) if pk in self.ids_by_group[group]]

    def load_and_audit_effects(self, correction_ids: Sequence[int]) -> list[CorrectionEffect]:
        """Return the effects of `correction_ids`, newest first, and record their display in the audit trail."""
        corrections = list(get_visible_corrections(self.actor).filter(pk__in=correction_ids).order_by("-pk"))
        record_corrections_shown(self.actor, corrections)
        chart_ids = {correction.chart_id for correction in corrections}
        notes_by_chart = get_note_ids_by_chart(chart_ids)
        previous_predictions = _get_predictions_by_chart(self.previous_model, chart_ids)
        current_predictions = _get_predictions_by_chart(self.model, chart_ids)
        effects = []
        for correction in corrections:
            note_ids = [note_id for note_id, _ in notes_by_chart[correction.chart_id]]
            previous = _build_phrase_prediction(correction, previous_predictions.get(correction.chart_id), note_ids)
            current = _build_phrase_prediction(correction, current_predictions.get(correction.chart_id), note_ids)
            effects.append(CorrectionEffect(correction, previous, current))
        return effects


def _get_predictions_by_chart(model: TrainedModel | None, chart_ids: Collection[int]) -> dict[int, Prediction]:
    if model is None:
        return {}
    return {prediction.chart_id: prediction for prediction in model.predictions.filter(chart__in=chart_ids)}


def _build_phrase_prediction(
    correction: Correction, prediction: Prediction | None, note_ids: Sequence[int]
) -> PhrasePrediction | None:
    """Sum the highlights that overlap `correction`. `note_ids` maps a highlight's note index to a primary key."""
    if prediction is None or prediction.last_note_id < correction.note_id:
        return None
    overlapping = [
        highlight
        for highlight in unpack_highlights(bytes(prediction.highlights))
        if correction.overlaps(note_ids[highlight.note], highlight.start, highlight.end)
    ]
    # An echo is a repeated phrase that does not add to the score. One is used only if there is no other highlight.
    highlights = [highlight for highlight in overlapping if not highlight.echo] or overlapping[:1]
    weight = sum(highlight.weight for highlight in highlights) if highlights else None
    probability = None if prediction.model.ranks_only else prediction.probability
    return PhrasePrediction(weight, probability, prediction.is_flagged)
