"""Serializes a worksheet for its rater, and converts the sheet of answers that they send back into ratings."""

from dataclasses import dataclass
from typing import Any

from annotations.phenotypes.models import Definition, Phenotype
from annotations.phenotypes.queries import get_current_meaning_definitions
from annotations.phenotypes.scales import UNUSABLE_ANSWER, AnswerSide
from annotations.rating.models import Rating
from annotations.rating.serializers import SheetSerializer, WorksheetSerializer
from annotations.rounds.models import Worksheet
from chartreview.lib.api.validation import get_validated_data
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Chart
from chartreview.notes.queries import get_chart_notes

type Sheet = dict[str, Any]
"""The validated data of `SheetSerializer`."""

QUESTIONS_CHANGED_MESSAGE = "The questions have changed since you opened this chart. Reload to see them."
WORKSHEET_FIELD_NAMES = tuple(WorksheetSerializer().fields)


@dataclass(frozen=True)
class SubmittedAnswers:
    """What a rater has submitted for a worksheet so far."""

    ratings: dict[int, Rating]
    """The current ratings by phenotype id."""
    comment: str

    @classmethod
    def from_worksheet(cls, worksheet: Worksheet) -> SubmittedAnswers:
        if not worksheet.submitted_at:
            return cls(ratings={}, comment="")
        ratings = Rating.objects.filter(submission__worksheet=worksheet, current=True)
        return cls(
            ratings={rating.phenotype_id: rating for rating in ratings},
            comment=worksheet.submissions.latest("pk").comment,
        )

    def has_rating(self, rating: Rating) -> bool:
        """Return whether the answer and the evidence of the unsaved `rating` are already stored."""
        stored = self.ratings.get(rating.phenotype_id)
        return stored is not None and (stored.answer, stored.evidence) == (rating.answer, rating.evidence)


def parse_sheet(data: object) -> Sheet:
    """Validate `data`, which may be a serialized worksheet to which the client has added `answers`."""
    return get_validated_data(SheetSerializer(data=data), ignored_fields=WORKSHEET_FIELD_NAMES)


def serialize_worksheet(worksheet: Worksheet, phenotypes: list[Phenotype], *, use_draft: bool = True) -> dict[str, Any]:
    """Return the questions about `phenotypes`, filled in from the rater's draft or else from their submission."""
    submitted = SubmittedAnswers.from_worksheet(worksheet)
    draft = worksheet.draft if use_draft else None
    if draft:
        answers = _get_draft_answers(draft, phenotypes)
        chart_fields = {"comment": draft["comment"], "unusable": draft["unusable"], "seconds": draft["seconds"]}
    else:
        answers = {
            phenotype_id: {"answer": rating.answer, "evidence": rating.evidence}
            for phenotype_id, rating in submitted.ratings.items()
        }
        is_unusable = any(rating.answer == UNUSABLE_ANSWER for rating in submitted.ratings.values())
        chart_fields = {"comment": submitted.comment, "unusable": is_unusable, "seconds": 0}
    return {
        "id": worksheet.pk,
        "last_editor": worksheet.editor,
        "last_sequence": worksheet.sequence,
        "revision": worksheet.revision,
        "last_note_id": worksheet.item.chart.last_note_id,
        **chart_fields,
        "submitted": bool(worksheet.submitted_at),
        "drafted": bool(draft),
        "questions": [_serialize_question(phenotype, answers.get(phenotype.pk, {})) for phenotype in phenotypes],
    }


def _get_draft_answers(draft: dict[str, Any], phenotypes: list[Phenotype]) -> dict[int, dict[str, Any]]:
    """Return the answers in `draft` by phenotype id, without those that were given under an earlier meaning."""
    definition_ids = [answer["definition"] for answer in draft["answers"]]
    definitions = get_current_meaning_definitions(phenotypes).in_bulk(definition_ids)
    return {
        definitions[answer["definition"]].phenotype_id: answer
        for answer in draft["answers"]
        if answer["definition"] in definitions
    }


def _serialize_question(phenotype: Phenotype, answer: dict[str, Any]) -> dict[str, Any]:
    definition = phenotype.current_definition
    scale = definition.scale
    return {
        "phenotype": phenotype.name,
        "meaning_key": f"{phenotype.pk}.{definition.meaning}",
        "definition": definition.pk,
        "options": scale.options,
        "default": scale.default_answer,
        "answer": answer["answer"] if answer.get("answer") in scale.side_by_answer else "",
        "evidence": answer.get("evidence", []),
    }


def match_definitions(sheet: Sheet, phenotypes: list[Phenotype]) -> dict[int, Definition] | None:
    """Return definitions by id if `sheet` answers exactly `phenotypes` under their current meanings, or else None."""
    definition_ids = [answer["definition"] for answer in sheet["answers"]]
    definitions = {phenotype.current_definition.pk: phenotype.current_definition for phenotype in phenotypes}
    if superseded_ids := set(definition_ids) - definitions.keys():
        # A definition that was only reworded since the page was loaded is still valid.
        definitions |= get_current_meaning_definitions(phenotypes).in_bulk(superseded_ids)
    if not definitions.keys() >= set(definition_ids):
        return None
    answered_ids = sorted(definitions[definition_id].phenotype_id for definition_id in definition_ids)
    return definitions if answered_ids == sorted(phenotype.pk for phenotype in phenotypes) else None


def build_ratings(sheet: Sheet, worksheet: Worksheet, phenotypes: list[Phenotype]) -> list[Rating]:
    """Validate `sheet` against the current definitions of `phenotypes`, and return an unsaved rating for each."""
    definitions = match_definitions(sheet, phenotypes)
    if definitions is None:
        raise ConflictError(QUESTIONS_CHANGED_MESSAGE)
    _validate_evidence(worksheet.item.chart, [span for answer in sheet["answers"] for span in answer["evidence"]])

    phenotypes_by_id = {phenotype.pk: phenotype for phenotype in phenotypes}
    ratings = []
    for answer in sheet["answers"]:
        definition = definitions[answer["definition"]]
        rating = Rating(phenotype_id=definition.phenotype_id, definition=definition, evidence=answer["evidence"])
        if sheet["unusable"]:
            rating.answer = UNUSABLE_ANSWER
            rating.side = AnswerSide.SENIOR.value
        else:
            rating.answer = answer["answer"]
            rating.side = _get_side(phenotypes_by_id[definition.phenotype_id], rating.answer)
        ratings.append(rating)
    return ratings


def _get_side(phenotype: Phenotype, answer: str) -> str:
    side_by_answer = phenotype.current_definition.scale.side_by_answer
    if answer not in side_by_answer:
        raise UserError(f"The answer for {phenotype} must be one of: {', '.join(side_by_answer)}.")
    return side_by_answer[answer]


def _validate_evidence(chart: Chart, spans: list[list[int]]) -> None:
    if not spans:
        return
    note_lengths = dict(get_chart_notes(chart).values_list("pk", "length"))
    if not all(start < end <= note_lengths.get(note_id, 0) for note_id, start, end in spans):
        raise UserError("Evidence must be a span of one of this chart's notes.")
