"""Amending and undoing reviews, alone and with a second reviewer."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import transaction

from annotations.labels.models import Label, LabelSource
from annotations.phenotype_management.actions import create_phenotype
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart, Note
from chartreview.notes.signals import notes_removing
from phenotyping.cohorts.actions.cohorts import save_cohort
from phenotyping.cohorts.actions.reviews import record_review, set_review_training, undo_review
from phenotyping.cohorts.models import Review
from phenotyping.cohorts.queries import get_effective_reviews
from tests.support.cohorts import build_criteria, change_meaning, review_chart
from tests.support.files import build_csv
from tests.support.forms import load_form, parse_forms
from tests.support.studies import create_member, import_notes_csv


def list_effective_decisions(actor):
    return list(get_effective_reviews(actor.study).values_list("reviewer__username", "positive"))


def load_review_form(client, cohort, chart_id):
    chart = Chart.objects.get(external_id=chart_id)
    return load_form(client, f"/studies/{cohort.study_id}/charts/{chart.pk}/?cohort={cohort.pk}", "Yes, confirm")


def click_undo(client, page_url):
    [form] = [form for form in parse_forms(client.get(page_url).text, page_url) if form.element.get("class") == "undo"]
    return client.get(form.submit(client, undo=form.element.xpath(".//button/@value")).url)


def test_the_second_reviewers_undo_restores_the_first_decision(reviewer, other_reviewer, cohort, create_client):
    review_chart(reviewer, 60, "confirm")
    client = create_client(other_reviewer)
    next_url = load_review_form(client, cohort, "n60").submit(client, decision="reject").url
    assert list_effective_decisions(reviewer) == [("rob", False)]
    assert "The earlier decision by rita stands again" in click_undo(client, next_url).text
    assert list_effective_decisions(reviewer) == [("rita", True)]
    history = Review.objects.order_by("pk").values_list("reviewer__username", "restored_by__username")
    assert list(history) == [("rita", None), ("rob", None), ("rita", "rob")]


def test_a_decision_made_after_the_page_opened_is_shown_and_not_overruled(
    reviewer, other_reviewer, cohort, create_client
):
    client = create_client(other_reviewer)
    stale_form = load_review_form(client, cohort, "n60")
    review_chart(reviewer, 60, "confirm")
    chart_url = stale_form.submit(client, decision="reject").url
    page = client.get(chart_url).text
    assert "a decision that you have not seen" in page
    assert "Confirmed by rita" in page
    assert list_effective_decisions(reviewer) == [("rita", True)]

    [form] = [form for form in parse_forms(page, chart_url) if "seen_review_id" in form.fields]
    form.submit(client, decision="reject")
    assert "rita had confirmed it" in create_client(reviewer).get(chart_url).text


def test_a_decision_under_a_meaning_that_changed_after_the_page_opened_is_rejected(
    trained_operator, reviewer, cohort, create_client
):
    client = create_client(reviewer)
    stale_form = load_review_form(client, cohort, "n60")
    change_meaning(trained_operator)
    assert "the meaning of Alcohol has changed" in client.get(stale_form.submit(client, decision="confirm").url).text
    assert not Review.objects.exists()


def test_the_last_decision_in_a_cohort_can_be_undone(reviewer, create_client):
    cohort = save_cohort(
        actor=reviewer, name="One", criteria=build_criteria(reviewer, ("Alcohol", "flagged"), search="n60")
    )
    client = create_client(reviewer)
    list_url = load_review_form(client, cohort, "n60").submit(client, decision="confirm").url
    assert list_url.startswith(f"/studies/{cohort.study_id}/cohorts/{cohort.pk}/")
    assert click_undo(client, list_url).context["chart"].external_id == "n60"
    assert list_effective_decisions(reviewer) == []


def test_undoing_an_amendment_restores_the_reviewers_own_earlier_decision(reviewer):
    review_chart(reviewer, 60, "confirm")
    undo_review(actor=reviewer, review=review_chart(reviewer, 60, "reject"))
    assert list_effective_decisions(reviewer) == [("rita", True)]


def test_withdrawing_restores_the_other_reviewers_decision(reviewer, other_reviewer):
    first_review = review_chart(reviewer, 60, "confirm")
    review_chart(other_reviewer, 60, "reject", seen_review_id=first_review.pk)
    review_chart(other_reviewer, 60, "confirm")
    review_chart(other_reviewer, 60, "withdraw")
    assert list_effective_decisions(reviewer) == [("rita", True)]
    review_chart(reviewer, 60, "withdraw")
    assert list_effective_decisions(reviewer) == []


def test_a_review_that_has_been_replaced_cannot_be_undone(reviewer, other_reviewer):
    first_review = review_chart(reviewer, 60, "confirm")
    review_chart(other_reviewer, 60, "reject", seen_review_id=first_review.pk)
    with pytest.raises(ConflictError, match="has changed"):
        undo_review(actor=reviewer, review=first_review)
    assert list_effective_decisions(reviewer) == [("rob", False)]


def test_a_reviewer_cannot_undo_another_reviewers_review(reviewer, other_reviewer):
    with pytest.raises(PermissionDenied):
        undo_review(actor=other_reviewer, review=review_chart(reviewer, 60, "confirm"))


def test_an_undo_restores_the_earlier_training_label(trained_operator, reviewer, other_reviewer):
    set_review_training(actor=trained_operator, allowed=True)
    first_review = review_chart(reviewer, 60, "confirm")
    undo_review(actor=other_reviewer, review=review_chart(other_reviewer, 60, "reject", seen_review_id=first_review.pk))
    label = Label.objects.get(source=LabelSource.REVIEW, current=True)
    assert (label.author, label.positive) == (reviewer.user, True)


def test_removing_a_later_note_restores_the_review_that_was_made_without_it(operator):
    set_chart_unit(actor=operator, unit="patient")
    reviewer = create_member(operator, "rita", "reviewer")
    phenotype = create_phenotype(actor=operator, name="Alcohol")
    for note_id, decision in [("first", "confirm"), ("second", "reject")]:
        import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], [note_id, "p", note_id]))
        record_review(actor=reviewer, chart=Chart.objects.get(), phenotype=phenotype, decision=decision)
    with transaction.atomic():
        notes_removing.send(Note, actor=operator, notes=Note.objects.filter(external_id="second"))
    assert list_effective_decisions(reviewer) == [("rita", True)]


def test_a_review_made_before_the_upgrade_can_be_undone(reviewer):
    review_chart(reviewer, 60, "confirm")
    review_chart(reviewer, 61, "reject")
    later_review = review_chart(reviewer, 60, "reject")
    Review.objects.update(replaces=None)
    import_module("phenotyping.cohorts.migrations.0003_backfill_provenance_and_undo").link_reviews(apps, None)
    later_review.refresh_from_db()
    assert undo_review(actor=reviewer, review=later_review).positive is True
