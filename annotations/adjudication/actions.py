"""Claiming and deciding disputes, and amending or undoing those decisions."""

from collections.abc import Collection, Iterable, Mapping

from django.db import transaction
from django.utils import timezone

from annotations.adjudication import queries
from annotations.blinding import build_audited_chart_filter, get_model_output_reveals, record_reveal
from annotations.labels.models import Dispute, Label, LabelSource, Revocation
from annotations.labels.queries import get_open_disputes
from annotations.labels.signals import labels_settled
from annotations.phenotypes.queries import check_not_retired
from annotations.rating.claims import CLAIM_DURATION
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.queries import validate_last_note_id
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit import recorder
from chartreview.studies.models import Role

POSITIVE_BY_DECISION = {"present": True, "absent": False, "undeterminable": None}
MAX_REASON_LENGTH = 2000
CONFLICT_MESSAGE = "Nothing was changed: meanwhile that decision was amended or undone, or its question was reopened."
INELIGIBLE_MESSAGE = (
    "Another senior must change this decision, because you rated the chart or have seen a model’s output for it."
)


@transaction.atomic
def claim_disputes(*, actor: Actor, after_chart_id: int | None = None) -> list[Dispute]:
    """Claim and return all open disputes of one chart, and release the actor's other claims.

    The chart is the one that the actor already holds, or the next after `after_chart_id`, or else the first.
    """
    lock_study(actor.study)
    chart_ids = queries.get_available_disputes(actor).order_by("chart").values_list("chart", flat=True)
    if after_chart_id:
        preferred_chart_ids = chart_ids.filter(chart__gt=after_chart_id)
    else:
        preferred_chart_ids = chart_ids.filter(senior=actor.user)
    chart_id = preferred_chart_ids.first() or chart_ids.first()
    get_open_disputes(actor.study).filter(senior=actor.user).update(senior=None, claimed_until=None)
    if chart_id is None:
        return []
    disputes = get_open_disputes(actor.study).filter(chart=chart_id)
    disputes.update(senior=actor.user, claimed_until=timezone.now() + CLAIM_DURATION)
    record_reveal(actor, "disputes", [chart_id])
    return list(disputes.select_related("chart", "phenotype__definition").order_by("phenotype__position"))


@transaction.atomic
def decide_disputes(
    *, actor: Actor, decisions: Mapping[int, str], last_note_id: int, reasons: Mapping[int, str] | None = None
) -> list[Label]:
    """Store a label for each dispute id in `decisions`, and return the labels. An exact repeat changes nothing.

    An amended rating replaces its dispute, so a request from a stale page raises `ConflictError`.
    """
    reasons = reasons or {}
    _validate_decisions(decisions, reasons, last_note_id)
    actor.require_role(Role.SENIOR)
    lock_study(actor.study)
    available_disputes = queries.get_available_disputes(actor).filter(pk__in=decisions)
    disputes = list(available_disputes.select_related("chart", "phenotype__definition"))
    if len(disputes) != len(decisions):
        own_disputes = Dispute.objects.filter(pk__in=decisions, phenotype__study=actor.study, senior=actor.user)
        if stored_labels := _find_repeated_decisions(actor, own_disputes, decisions, reasons):
            return stored_labels
        raise ConflictError(
            "Not saved: meanwhile that dispute was decided, taken by another senior, or its ratings changed."
        )
    Dispute.objects.filter(pk__in=decisions).update(open=False, senior=actor.user)
    labels = Label.objects.bulk_create(
        _build_label(actor, dispute, decisions[dispute.pk], reasons.get(dispute.pk, ""), last_note_id)
        for dispute in disputes
    )
    _record_change(actor, "dispute.decided", labels, decided=len(labels))
    return labels


@transaction.atomic
def amend_decisions(
    *, actor: Actor, decisions: Mapping[int, str], last_note_id: int, reasons: Mapping[int, str] | None = None
) -> list[Label]:
    """Append a label for each label id in `decisions` whose answer or reason differs, and return the new labels.

    Raises `ConflictError` if one of those labels is no longer current, unless the request is an exact repeat.
    """
    reasons = reasons or {}
    _validate_decisions(decisions, reasons, last_note_id)
    labels = _lock_decisions(actor, decisions)
    if not all(label.current for label in labels):
        if stored_labels := _find_repeated_decisions(actor, labels, decisions, reasons):
            return [label for label in stored_labels if label.pk not in decisions]
        raise ConflictError(CONFLICT_MESSAGE)
    require_eligibility(actor, labels)
    amendments = []
    for label in labels:
        decision = decisions[label.pk]
        reason = reasons.get(label.pk, "")
        if (decision, reason) != (label.answer, label.reason):
            amendment = _build_label(actor, label, decision, reason, last_note_id)
            amendment.amended_label_id = label.pk
            _revoke_label(label, Revocation.AMENDED)
            amendment.save()
            amendments.append(amendment)
    _record_change(actor, "decision.amended", amendments, amended=len(amendments))
    return amendments


@transaction.atomic
def undo_decisions(*, actor: Actor, label_ids: Collection[int]) -> list[Label]:
    """Restore the state before each of the actor's decisions, and return the labels that are restored.

    Undoing an amendment restores the amended decision. Undoing a first decision reopens its dispute.
    A label that is already undone is skipped, so a repeated request never goes back a second step.
    """
    labels = _lock_decisions(actor, label_ids)
    if any(label.author != actor.user for label in labels):
        raise UserError("Only the senior who made a decision can undo it. You can amend it instead.")
    labels = [label for label in labels if label.revocation != Revocation.UNDONE]
    if not all(label.current for label in labels):
        raise ConflictError(CONFLICT_MESSAGE)
    require_eligibility(actor, labels)
    amended_labels = Label.objects.in_bulk([label.amended_label_id for label in labels if label.amended_label_id])
    restored_labels = []
    for label in labels:
        _revoke_label(label, Revocation.UNDONE)
        if label.amended_label_id in amended_labels:
            restored_labels.append(_append_copy(amended_labels[label.amended_label_id]))
        else:
            _reopen_dispute(actor, label)
    _record_change(actor, "decision.undone", labels, undone=len(labels))
    return restored_labels


def require_eligibility(actor: Actor, labels: Collection[Label]) -> None:
    """Apply the dispute queue's impartiality rule, so that nobody can overwrite what they could not have decided."""
    requested_labels = Label.objects.filter(pk__in=[label.pk for label in labels])
    if requested_labels.filter(queries.build_eligibility_filter(actor)).count() < len(labels):
        raise UserError(INELIGIBLE_MESSAGE)


def _validate_decisions(decisions: Mapping[int, str], reasons: Mapping[int, str], last_note_id: int) -> None:
    if not decisions or not last_note_id or not set(decisions.values()) <= POSITIVE_BY_DECISION.keys():
        raise UserError("Decide each question as present, absent or undeterminable.")
    if any(len(reason) > MAX_REASON_LENGTH for reason in reasons.values()):
        raise UserError(f"A reason can have at most {MAX_REASON_LENGTH:,} characters.")


def _lock_decisions(actor: Actor, label_ids: Collection[int]) -> list[Label]:
    """Take the study's lock and return the decisions with `label_ids`, which must all be visible to `actor`."""
    decisions = queries.get_visible_decisions(actor)
    lock_study(actor.study)
    labels = list(decisions.filter(pk__in=label_ids).order_by("pk"))
    if not labels or len(labels) != len(set(label_ids)):
        raise ConflictError(CONFLICT_MESSAGE)
    for label in labels:
        check_not_retired(label.phenotype)
    return labels


def _find_repeated_decisions(
    actor: Actor, questions: Iterable[Dispute | Label], decisions: Mapping[int, str], reasons: Mapping[int, str]
) -> list[Label]:
    """Return the actor's current labels if they already equal all of `decisions`, and otherwise an empty list.

    `decisions` and `reasons` are keyed by the primary keys of `questions`.
    """
    own_labels = Label.objects.filter(author=actor.user, source=LabelSource.ADJUDICATION, current=True)
    equal_labels = []
    for question in questions:
        for label in own_labels.filter(chart=question.chart_id, phenotype=question.phenotype_id):
            if label.answer == decisions[question.pk] and label.reason == reasons.get(question.pk, ""):
                equal_labels.append(label)
    return equal_labels if len(equal_labels) == len(decisions) else []


def _build_label(actor: Actor, question: Dispute | Label, decision: str, reason: str, last_note_id: int) -> Label:
    """Return an unsaved adjudicated label for the chart and phenotype of `question`."""
    reveals = get_model_output_reveals().filter(build_audited_chart_filter(question.chart_id), event__user=actor.user)
    return Label(
        chart=question.chart,
        phenotype=question.phenotype,
        definition=question.phenotype.current_definition,
        positive=POSITIVE_BY_DECISION[decision],
        reason=reason,
        source=LabelSource.ADJUDICATION,
        last_note_id=validate_last_note_id(question.chart, last_note_id),
        round=queries.find_main_round(question.chart),
        assisted=reveals.exists(),
        author=actor.user,
    )


def _revoke_label(label: Label, revocation: Revocation) -> None:
    Label.objects.filter(pk=label.pk).update(current=False, revocation=revocation)


def _append_copy(label: Label) -> Label:
    """Insert `label` as a new current row. Trained models detect a changed label by its primary key."""
    label.pk = None
    label.current = True
    label.revocation = ""
    label.save(force_insert=True)
    return label


def _reopen_dispute(actor: Actor, label: Label) -> None:
    """Reopen the dispute that `label` decided, and move the actor's claim to its chart."""
    other_claims = get_open_disputes(actor.study).filter(senior=actor.user).exclude(chart=label.chart)
    other_claims.update(senior=None, claimed_until=None)
    dispute = Dispute.objects.filter(chart=label.chart, phenotype=label.phenotype).order_by("pk").last()
    if dispute is None:
        dispute = Dispute(chart=label.chart, phenotype=label.phenotype, cause="A senior undid their decision")
    dispute.open = True
    dispute.senior = actor.user
    dispute.claimed_until = timezone.now() + CLAIM_DURATION
    dispute.save()


def _record_change(actor: Actor, action: str, labels: Collection[Label], **detail: object) -> None:
    """Record the audit event and send `labels_settled`, unless `labels` is empty."""
    if chart_ids := {label.chart_id for label in labels}:
        recorder.record_event(actor, action, charts=chart_ids, **detail)
        labels_settled.send(Label, study=actor.study, charts=chart_ids)
