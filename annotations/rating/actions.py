"""Saving a worksheet's draft, and submitting or amending its ratings."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotations.blinding import HIGHLIGHTS_SUBJECT, build_audited_chart_filter, get_reveals
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import filter_current_meaning
from annotations.rating import claims, concurrency
from annotations.rating.consensus import settle_questions
from annotations.rating.models import Rating, Submission
from annotations.rating.queries import list_asked_phenotypes
from annotations.rating.sheets import Sheet, SubmittedAnswers, build_ratings
from annotations.rating.signals import worksheet_submitted
from annotations.rating.submissions import NewSubmission, store_submissions
from annotations.rounds.models import RoundItem, Worksheet
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Split
from chartreview.notes.queries import validate_last_note_id
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import AuditedChart, User

DRAFT_FIELDS = ("answers", "comment", "unusable", "seconds")
"""The keys of a sheet that `Worksheet.draft` stores."""


class ReadOnlyWorksheetError(ConflictError):
    """No answer on this worksheet could count, so neither a draft nor a submission is accepted."""


@transaction.atomic
def save_draft(*, actor: Actor, worksheet_id: int, sheet: Sheet) -> Worksheet:
    """Store `sheet` as the worksheet's draft and renew its claim. It locks only that row, and not the study."""
    worksheet = claims.get_own_worksheet(actor, worksheet_id, locked=True)
    concurrency.check_not_stale(worksheet, sheet)
    if concurrency.is_out_of_order(worksheet, sheet):
        return worksheet
    if reason := find_read_only_reason(actor, worksheet):
        raise ReadOnlyWorksheetError(reason)
    if worksheet.has_unexpired_claim:
        worksheet.claimed_until = timezone.now() + claims.CLAIM_DURATION
    worksheet.draft = {name: sheet[name] for name in DRAFT_FIELDS}
    concurrency.save_revision(worksheet, sheet)
    return worksheet


@transaction.atomic
def submit_worksheet(*, actor: Actor, worksheet_id: int, sheet: Sheet) -> Worksheet:
    """Store the answers in `sheet` as first ratings or as an amendment, and settle the questions that they complete.

    Submitting the same answers again stores nothing, so a client may safely retry.
    """
    lock_study(actor.study)
    worksheet = claims.get_own_worksheet(actor, worksheet_id, locked=True)
    item = worksheet.item
    phenotypes = list_asked_phenotypes(actor, worksheet)
    submitted = SubmittedAnswers.from_worksheet(worksheet)
    ratings = [rating for rating in build_ratings(sheet, worksheet, phenotypes) if not submitted.has_rating(rating)]
    is_amendment = worksheet.submitted_at is not None
    if is_amendment and not ratings and sheet["comment"] == submitted.comment:
        _discard_draft(worksheet, sheet)
        return worksheet

    concurrency.check_not_stale(worksheet, sheet)
    if concurrency.is_out_of_order(worksheet, sheet):
        raise ConflictError("Later answers from this page arrived first.")
    reveal_actions = _fetch_reveal_actions(claims.get_rater(actor), item.chart_id)
    if reason := _find_read_only_reason(actor, worksheet, phenotypes, was_revealed=bool(reveal_actions)):
        raise ReadOnlyWorksheetError(reason)

    # A follow-up item can repeat a question that the rater answered on another worksheet for this chart.
    is_new_follow_up = item.follow_up and not is_amendment
    previous_ratings = _get_chart_ratings(worksheet) if is_new_follow_up else submitted.ratings
    new_submission = NewSubmission(_build_submission(worksheet, sheet, reveal_actions), ratings, previous_ratings)
    store_submissions([new_submission])
    completes_item = item.remaining == 1
    _mark_submitted(worksheet, sheet, phenotypes)
    recorder.record_event(actor, "rating.amended" if is_amendment else "rating.submitted", charts=[item.chart_id])

    if item.round.is_main and (completes_item or is_amendment):
        changed_ids = new_submission.changed_phenotype_ids
        changed_phenotypes = [phenotype for phenotype in phenotypes if is_new_follow_up or phenotype.pk in changed_ids]
        settle_questions(actor.study, [item.chart_id], changed_phenotypes)
    worksheet_submitted.send(Worksheet, actor=actor, round=item.round)
    return worksheet


def find_read_only_reason(actor: Actor, worksheet: Worksheet) -> str | None:
    """Return why `actor` cannot submit `worksheet` at present, or None if they can."""
    was_revealed = bool(_fetch_reveal_actions(claims.get_rater(actor), worksheet.item.chart_id))
    return _find_read_only_reason(actor, worksheet, list_asked_phenotypes(actor, worksheet), was_revealed=was_revealed)


def _find_read_only_reason(
    actor: Actor, worksheet: Worksheet, phenotypes: list[Phenotype], *, was_revealed: bool
) -> str | None:
    item = worksheet.item
    if item.round not in claims.list_open_rounds(actor):
        return "This round is closed, or you are no longer in it."
    if not phenotypes:
        return "The questions on this chart have been redefined or retired."
    if was_revealed and item.chart.patient.split == Split.TEST:
        return "This is a test chart, and you have seen its ratings, label or model output."
    if was_revealed and item.round.is_strictly_blind:
        return "This round is strictly blind, and you have seen this chart's ratings, label or model output."
    if not worksheet.submitted_at and not _is_claimed_or_claimable(worksheet):
        return "While you were away, this chart went to another rater."
    return None


def _is_claimed_or_claimable(worksheet: Worksheet) -> bool:
    if worksheet.has_unexpired_claim and worksheet.item.remaining:
        return True
    items = RoundItem.objects.filter(pk=worksheet.item_id)
    return claims.filter_claimable_items(items, worksheet.rater, claims_after=timezone.now()).exists()


def _discard_draft(worksheet: Worksheet, sheet: Sheet) -> None:
    """Delete the worksheet's draft, unless another tab wrote it."""
    if worksheet.draft and not concurrency.is_stale(worksheet, sheet):
        worksheet.draft = None
        concurrency.save_revision(worksheet, sheet)


def _build_submission(worksheet: Worksheet, sheet: Sheet, reveal_actions: list[str]) -> Submission:
    item = worksheet.item
    return Submission(
        chart=item.chart,
        rater_id=worksheet.rater_id,
        round=item.round,
        worksheet=worksheet,
        is_counted=item.round.is_main,
        comment=sheet["comment"],
        seconds=sheet["seconds"],
        highlights_shown=any(action.endswith(HIGHLIGHTS_SUBJECT) for action in reveal_actions),
        assisted=bool(reveal_actions),
        last_note_id=validate_last_note_id(item.chart, sheet["last_note_id"]),
    )


def _mark_submitted(worksheet: Worksheet, sheet: Sheet, phenotypes: list[Phenotype]) -> None:
    """Clear the draft and the claim. A first submission also counts towards the item and fixes its questions."""
    if worksheet.submitted_at is None:
        worksheet.submitted_at = timezone.now()
        questions = RoundItem.build_questions(phenotypes)
        RoundItem.objects.filter(pk=worksheet.item_id).update(remaining=F("remaining") - 1, questions=questions)
    worksheet.draft = None
    worksheet.claimed_until = None
    worksheet.deferred_at = None
    concurrency.save_revision(worksheet, sheet)


def _get_chart_ratings(worksheet: Worksheet) -> dict[int, Rating]:
    """Return the rater's current, counted ratings of the worksheet's chart, by phenotype id."""
    ratings = Rating.objects.filter(
        submission__chart=worksheet.item.chart_id,
        submission__rater=worksheet.rater_id,
        submission__is_counted=True,
        current=True,
    )
    return {rating.phenotype_id: rating for rating in filter_current_meaning(ratings)}


@compiled_query
def _fetch_reveal_actions(user: User, chart_id: int) -> QuerySet[AuditedChart, str]:
    return get_reveals(user).filter(build_audited_chart_filter(chart_id)).values_list("event__action", flat=True)
