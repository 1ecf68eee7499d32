"""Recording and undoing reviews, and copying them to training labels."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from annotations.blinding import READER_ROLES, get_unblinded_charts, record_reveal
from annotations.labels.models import Dispute, Label, LabelSource
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import check_not_retired, reload_phenotype
from chartreview.lib.db.bulk import delete_rows
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Chart, Note, Patient, Split
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role, Study, User
from phenotyping.classifiers.queries import get_active_models
from phenotyping.cohorts.models import REVIEW_DECISIONS, Review, ReviewTrainingOptIn
from phenotyping.cohorts.queries import get_effective_reviews, is_review_training_enabled


@transaction.atomic
def record_review(
    *,
    actor: Actor,
    chart: Chart,
    phenotype: Phenotype,
    decision: str,
    last_note_id: int | None = None,
    definition_version: int | None = None,
    seen_review_id: int | None = None,
) -> Review:
    """Append a decision. Withdrawing one restores the decision of another reviewer that it replaced.

    `last_note_id`, `definition_version` and `seen_review_id` (0 for no review) identify what the reviewer saw.
    Each is an optional precondition: None skips its check.
    """
    if decision not in REVIEW_DECISIONS:
        raise UserError("Confirm, reject or withdraw.")
    reviewer, chart = _lock_for_review(actor, chart, phenotype)
    if last_note_id not in (None, chart.last_note_id):
        raise ConflictError("Not saved: this chart's notes have changed since you opened it.")
    if definition_version is not None:
        _check_meaning(phenotype, definition_version)
    current = phenotype.reviews.filter(chart=chart, current=True).first()
    if current and seen_review_id not in (None, current.pk) and current.is_effective and current.decision != decision:
        # The message names neither the decision nor its reviewer, since a rolled-back request records no reveal.
        raise ConflictError("Not saved: this chart has a decision that you have not seen. Read it and decide again.")

    overruled = _find_overruled_review(current) if current and decision == "withdraw" else None
    if overruled:
        review = _copy_review(overruled, restored_by=reviewer)
    else:
        review = Review(
            chart=chart,
            phenotype=phenotype,
            definition=phenotype.current_definition,
            positive=REVIEW_DECISIONS[decision],
            reviewer=reviewer,
            model=get_active_models(actor.study).filter(phenotype=phenotype).first(),
            last_note_id=chart.last_note_id,
            replaces=current,
        )
    _append_review(actor, review, "chart.reviewed")
    return review


@transaction.atomic
def undo_review(*, actor: Actor, review: Review) -> Review:
    """Append a copy of the review that `review` replaced, or a withdrawal if it replaced none."""
    reviewer, _ = _lock_for_review(actor, review.chart, review.phenotype)
    if review.reviewer != reviewer and not actor.has_role(Role.ADMIN):
        raise PermissionDenied("Only its reviewer or an admin can undo a review.")
    if not Review.objects.filter(pk=review.pk, current=True).exists():
        raise ConflictError("Nothing was undone: this chart's review has changed since that decision.")
    restored = _copy_review(review.replaces or review, restored_by=reviewer)
    if review.replaces is None:
        restored.positive = None
    _append_review(actor, restored, "review.undone")
    return restored


@transaction.atomic
def set_review_training(*, actor: Actor, allowed: bool) -> None:
    """Start or stop using the study's reviews as training labels."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    if allowed:
        ReviewTrainingOptIn.objects.get_or_create(study=actor.study)
        _create_training_labels(get_effective_reviews(actor.study))
    else:
        ReviewTrainingOptIn.objects.filter(study=actor.study).delete()
        Label.objects.filter(phenotype__study=actor.study, source=LabelSource.REVIEW).update(current=False)
    record_event(actor, "reviews.training_allowed" if allowed else "reviews.training_stopped")


def restore_review_labels(study: Study) -> None:
    """Recreate the training labels of reviews that nothing outranks any longer. Call it under the study's lock."""
    if is_review_training_enabled(study):
        _create_training_labels(get_effective_reviews(study))


def delete_reviews_of_notes(notes: QuerySet[Note]) -> None:
    """Delete the reviews whose reviewer saw any of `notes`. The latest remaining review becomes current again."""
    seen_notes = notes.filter(chart=OuterRef("chart"), pk__lte=OuterRef("last_note_id"))
    reviews = Review.objects.filter(chart__in=notes.values("chart"))
    delete_rows(reviews.filter(Exists(seen_notes)))
    later_reviews = Review.objects.filter(
        chart=OuterRef("chart"), phenotype=OuterRef("phenotype"), pk__gt=OuterRef("pk")
    )
    reviews.filter(~Exists(later_reviews), current=False).update(current=True)


def _lock_for_review(actor: Actor, chart: Chart, phenotype: Phenotype) -> tuple[User, Chart]:
    """Take the study's lock, reload `phenotype`, and return the reviewer and the reloaded `chart`."""
    actor.require_role(*READER_ROLES)
    if actor.user is None:
        raise PermissionDenied("Only a person can review.")
    lock_study(actor.study)
    reload_phenotype(phenotype)
    check_not_retired(phenotype)
    reloaded_chart = get_unblinded_charts(actor).filter(pk=chart.pk).first()
    if reloaded_chart is None:
        raise ConflictError("Not saved: you may still be asked to rate this chart blind.")
    return actor.user, reloaded_chart


def _check_meaning(phenotype: Phenotype, definition_version: int) -> None:
    current_meaning = phenotype.current_definition.meaning
    if not phenotype.definitions.filter(version=definition_version, meaning=current_meaning).exists():
        raise ConflictError(f"Not saved: the meaning of {phenotype} has changed. Read its definition and decide again.")


def _find_overruled_review(current: Review) -> Review | None:
    """Return the effective review that the reviewer of `current` first replaced, if it is another reviewer's."""
    review: Review | None = current
    while review and review.is_effective and review.reviewer_id == current.reviewer_id:
        review = review.replaces
    return review if review and review.is_effective else None


def _copy_review(original: Review, *, restored_by: User) -> Review:
    return Review(
        chart_id=original.chart_id,
        phenotype_id=original.phenotype_id,
        definition_id=original.definition_id,
        positive=original.positive,
        reviewer_id=original.reviewer_id,
        model_id=original.model_id,
        last_note_id=original.last_note_id,
        replaces_id=original.replaces_id,
        restored_by=restored_by,
    )


def _append_review(actor: Actor, review: Review, audit_action: str) -> None:
    """Save `review` as the current one of its chart and phenotype, and update the training label."""
    lookups = {"chart": review.chart_id, "phenotype": review.phenotype_id, "current": True}
    Review.objects.filter(**lookups).update(current=False)
    review.save()
    if is_review_training_enabled(actor.study):
        Label.objects.filter(source=LabelSource.REVIEW, **lookups).update(current=False)
        _create_training_labels(get_effective_reviews(actor.study).filter(pk=review.pk))
    record_event(actor, audit_action, charts=[review.chart_id], phenotype=review.phenotype.name)
    record_reveal(actor, "review", [review.chart_id])


def _create_training_labels(reviews: QuerySet[Review]) -> None:
    """Copy to labels those of `reviews` whose chart is in the training set and has no label or open dispute."""
    same_question = {"chart": OuterRef("chart"), "phenotype": OuterRef("phenotype")}
    usable_reviews = reviews.filter(
        ~Exists(Label.objects.filter(current=True, **same_question)),
        ~Exists(Dispute.objects.filter(open=True, **same_question)),
        chart__patient__split=Split.TRAIN,
    )
    # A later import could otherwise move the patient, and with them this label, to the test set.
    Patient.objects.filter(pk__in=usable_reviews.values("chart__patient")).update(split_is_final=True)
    rows = usable_reviews.values(
        "chart_id", "phenotype_id", "definition_id", "positive", "last_note_id", author_id=F("reviewer")
    )
    Label.objects.bulk_create((Label(source=LabelSource.REVIEW, **row) for row in rows), batch_size=500)
