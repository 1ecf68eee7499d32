"""Undoing corrections, including those of two reviewers that overlap."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.core.exceptions import PermissionDenied

from chartreview.lib.exceptions import ConflictError
from phenotyping.corrections.actions import undo_correction
from phenotyping.corrections.models import Correction, CorrectionRevocation
from phenotyping.corrections.queries import get_active_corrections
from tests.support.corrections import correct_phrase


def list_active_corrections(actor):
    return list(get_active_corrections(actor.study).order_by("pk"))


def reject_phrase(actor, phrase):
    """Mark `phrase` of note n0 as not evidence, having seen every active correction."""
    seen_ids = [correction.pk for correction in list_active_corrections(actor)]
    return correct_phrase(actor, "n0", phrase, is_evidence=False, seen_correction_ids=seen_ids)


def test_another_reviewer_cannot_undo_a_correction(reviewer, other_reviewer):
    correction = correct_phrase(reviewer, "n0", "vodka")
    with pytest.raises(PermissionDenied):
        undo_correction(actor=other_reviewer, correction=correction)


def test_its_author_or_an_admin_can_undo_a_correction_and_the_row_is_kept(operator, reviewer):
    undo_correction(actor=reviewer, correction=correct_phrase(reviewer, "n0", "vodka"))
    undo_correction(actor=operator, correction=correct_phrase(reviewer, "n3", "vodka"))
    assert list_active_corrections(reviewer) == []
    assert Correction.objects.count() == 2


def test_each_change_is_audited_once_without_note_text(reviewer):
    correction = correct_phrase(reviewer, "n0", "vodka")
    undo_correction(actor=reviewer, correction=correction)
    undo_correction(actor=reviewer, correction=correction)
    events = reviewer.study.events.filter(action__startswith="correction.").order_by("pk")
    assert [event.action for event in events] == ["correction.made", "correction.undone"]
    assert "vodka" not in str([event.detail for event in events])


def test_undoing_a_correction_restores_those_that_it_replaced(reviewer, other_reviewer):
    replaced = [correct_phrase(reviewer, "n0", "drinks"), correct_phrase(reviewer, "n0", "daily")]
    replacement = reject_phrase(other_reviewer, "drinks vodka daily")
    assert list_active_corrections(reviewer) == [replacement]
    assert undo_correction(actor=other_reviewer, correction=replacement) == replaced[::-1]
    assert list_active_corrections(reviewer) == replaced
    assert Correction.objects.count() == 3


def test_undoing_an_identical_correction_restores_the_first_one(reviewer, other_reviewer):
    first = correct_phrase(reviewer, "n0", "vodka")
    undo_correction(actor=other_reviewer, correction=correct_phrase(other_reviewer, "n0", "vodka"))
    assert list_active_corrections(reviewer) == [first]


def test_successive_undos_restore_each_earlier_state(reviewer, other_reviewer):
    first = correct_phrase(reviewer, "n0", "vodka")
    second = reject_phrase(other_reviewer, "vodka")
    undo_correction(actor=reviewer, correction=reject_phrase(reviewer, "vodka daily"))
    assert list_active_corrections(reviewer) == [second]
    undo_correction(actor=other_reviewer, correction=second)
    assert list_active_corrections(reviewer) == [first]


def test_a_replaced_correction_is_restored_only_when_nothing_overlaps_it(reviewer, other_reviewer):
    wide = correct_phrase(reviewer, "n0", "drinks vodka daily")
    left = reject_phrase(other_reviewer, "drinks")
    right = reject_phrase(other_reviewer, "daily")
    undo_correction(actor=other_reviewer, correction=left)
    assert list_active_corrections(reviewer) == [right]
    undo_correction(actor=other_reviewer, correction=right)
    assert list_active_corrections(reviewer) == [wide]


def test_an_unseen_correction_is_not_replaced(reviewer, other_reviewer):
    first = correct_phrase(reviewer, "n0", "vodka")
    with pytest.raises(ConflictError, match="not seen"):
        correct_phrase(other_reviewer, "n0", "vodka daily", is_evidence=False, seen_correction_ids=[])
    assert list_active_corrections(reviewer) == [first]


def test_the_chart_page_replaces_only_the_corrections_that_it_lists_as_seen(reviewer, page_client):
    first = correct_phrase(reviewer, "n0", "vodka")
    fields = {"note": first.note_id, "phenotype": first.phenotype_id, "start": first.start, "end": first.end}
    assert page_client.post_page("correct", first.chart_id, **fields).status_code == 409
    assert (
        page_client.post_page("correct", first.chart_id, seen_correction_ids=f"x,{first.pk}", **fields).status_code
        == 204
    )
    assert [correction.is_evidence for correction in list_active_corrections(reviewer)] == [False]


def test_undoing_a_replaced_correction_is_a_conflict(reviewer, other_reviewer, create_client):
    first = correct_phrase(reviewer, "n0", "vodka")
    replacement = reject_phrase(other_reviewer, "vodka")
    url = f"/studies/{reviewer.study.pk}/corrections/{first.pk}/undo/"
    response = create_client(reviewer).post(url, headers={"Accept": "application/json"})
    assert response.status_code == 409
    assert "has replaced this one" in response.json()["detail"]
    assert list_active_corrections(reviewer) == [replacement]


def test_the_backfill_migration_makes_an_earlier_replacement_restorable(reviewer, other_reviewer):
    first = correct_phrase(reviewer, "n0", "vodka")
    correct_phrase(other_reviewer, "n0", "café")
    replacement = reject_phrase(other_reviewer, "vodka daily")
    CorrectionRevocation.objects.update(replaced_by=None)
    model_by_historical_name = {"Correction": Correction, "Undoing": CorrectionRevocation}
    apps = SimpleNamespace(get_model=lambda app_label, name: model_by_historical_name[name])
    import_module("phenotyping.corrections.migrations.0003_backfill_replaced_by").link_replacements(apps, None)
    assert undo_correction(actor=other_reviewer, correction=replacement) == [first]
