"""Amending and undoing a senior's decision."""

import pytest

from annotations.adjudication.actions import amend_decisions, claim_disputes, decide_disputes, undo_decisions
from annotations.adjudication.queries import get_visible_decisions
from annotations.blinding import record_reveal
from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype, retire_phenotype
from annotations.rounds.actions import add_rater
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Patient
from chartreview.studies.models import AuditEvent
from tests.support.duplicates import build_notes_file
from tests.support.imports import undo_import
from tests.support.rating import (
    decide_next_dispute,
    list_disputes,
    list_labels,
    open_round,
    rate_next_chart,
    submit_answers,
)
from tests.support.studies import create_member, import_notes_csv

ALCOHOL_DISPUTE = [("Alcohol", "The raters disagree")]


@pytest.fixture
def decision(team, disputed_worksheet):
    decide_next_dispute(team.sam, "absent", reason="Social drinking")
    return get_current_decision()


def get_current_decision():
    return Label.objects.get(source="adjudication", current=True)


def get_history():
    labels = Label.objects.filter(source="adjudication").order_by("pk")
    return [(label.answer, label.author.username, label.current, label.revocation) for label in labels]


def amend_decision(senior, label, answer):
    amend_decisions(actor=senior, decisions={label.pk: answer}, last_note_id=label.last_note_id)
    return get_current_decision()


def undo_decision(senior, label):
    return undo_decisions(actor=senior, label_ids=[label.pk])


def test_an_amendment_becomes_the_label_and_keeps_the_history(team, decision):
    amend_decision(team.sam, decision, "present")
    assert get_history() == [("absent", "sam", False, "amended"), ("present", "sam", True, "")]
    assert AuditEvent.objects.filter(action="decision.amended", user=team.sam.user).count() == 1


def test_an_unchanged_amendment_appends_nothing(team, decision):
    arguments = {"decisions": {decision.pk: "absent"}, "reasons": {decision.pk: decision.reason}}
    amend_decisions(actor=team.sam, last_note_id=decision.last_note_id, **arguments)
    assert get_history() == [("absent", "sam", True, "")]


def test_undoing_a_first_decision_reopens_the_dispute(team, decision):
    undo_decision(team.sam, decision)
    assert (get_history(), list_disputes(team.operator)) == ([("absent", "sam", False, "undone")], ALCOHOL_DISPUTE)


def test_undoing_an_amendment_restores_the_earlier_decision_with_its_author_and_reason(team, decision):
    labels_before = list_labels(team.operator)
    undo_decision(team.sue, amend_decision(team.sue, decision, "present"))
    restored = get_current_decision()
    assert (restored.answer, restored.author, restored.reason) == ("absent", team.sam.user, "Social drinking")
    assert list_labels(team.operator) == labels_before


def test_successive_undos_go_back_to_the_open_dispute(team, decision):
    amend_decision(team.sam, amend_decision(team.sam, decision, "present"), "undeterminable")
    answers = []
    while not list_disputes(team.operator):
        answers.append(get_current_decision().answer)
        undo_decision(team.sam, get_current_decision())
    assert answers == ["undeterminable", "present", "absent"]


def test_raters_who_agree_after_an_undo_settle_the_label(team, disputed_worksheet, decision):
    [restored] = undo_decision(team.sam, amend_decision(team.sam, decision, "present"))
    undo_decision(team.sam, restored)
    submit_answers(team.ann, disputed_worksheet)
    assert team.alcohol.labels.get(current=True).source == "agreement"


def test_a_repeated_decision_amendment_or_undo_has_one_effect(team, disputed_worksheet):
    [dispute] = claim_disputes(actor=team.sam)
    for _ in range(2):
        [first] = decide_disputes(actor=team.sam, decisions={dispute.pk: "absent"}, last_note_id=10**9)
    for _ in range(2):
        second = amend_decision(team.sam, first, "present")
    for _ in range(2):
        undo_decision(team.sam, second)
    assert get_history() == [
        ("absent", "sam", False, "amended"),
        ("present", "sam", False, "undone"),
        ("absent", "sam", True, ""),
    ]


@pytest.mark.parametrize(
    "action", [undo_decision, lambda senior, label: amend_decision(senior, label, "undeterminable")]
)
def test_a_decision_that_another_senior_amended_meanwhile_is_not_overwritten(team, decision, action):
    amend_decision(team.sue, decision, "present")
    with pytest.raises(ConflictError):
        action(team.sam, decision)
    assert get_current_decision().author == team.sue.user


def test_a_decision_whose_ratings_changed_meanwhile_cannot_be_amended(team, disputed_worksheet, decision):
    submit_answers(team.ann, disputed_worksheet, {"Alcohol": "unsure"})
    with pytest.raises(ConflictError):
        amend_decision(team.sam, decision, "present")


def test_a_decision_on_a_retired_phenotype_cannot_be_amended(team, decision):
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    with pytest.raises(UserError, match="retired"):
        amend_decision(team.sam, decision, "present")


def test_only_its_author_can_undo_a_decision(team, decision):
    with pytest.raises(UserError, match="Only the senior who made"):
        undo_decision(team.sue, decision)


def test_a_senior_cannot_amend_the_decision_on_a_chart_that_they_rated(team, decision):
    with pytest.raises(UserError, match="Another senior"):
        amend_decision(create_member(team.operator, "ann", "senior"), decision, "present")


@pytest.mark.parametrize("action", [undo_decision, lambda senior, label: amend_decision(senior, label, "present")])
def test_a_senior_who_has_since_seen_model_output_cannot_change_a_test_label(team, decision, action):
    Patient.objects.update(split="test")
    record_reveal(team.sam, "predictions", [decision.chart_id])
    with pytest.raises(UserError, match="Another senior"):
        action(team.sam, decision)


def test_a_senior_who_may_yet_rate_the_chart_does_not_see_its_decision(
    team, disputed_worksheet, decision, create_client
):
    sue = create_member(team.operator, "sue", "rater", "senior")
    add_rater(actor=team.operator, round=disputed_worksheet.item.round, user=sue.user)
    create_phenotype(actor=team.operator, name="Pain")
    assert not get_visible_decisions(sue).exists()
    assert create_client(sue).get(f"/studies/{sue.study.pk}/adjudicate/charts/{decision.chart_id}/").status_code == 404


def test_the_api_amends_detects_a_conflict_undoes_and_lists_the_history(team, decision, create_client):
    client = create_client(team.sam)
    url = f"/api/studies/{team.sam.study.pk}/decisions/"

    def post_amendment(answer):
        body = {"decision": answer, "last_note_id": decision.last_note_id}
        return client.post(f"{url}{decision.pk}/amend/", body, content_type="application/json")

    amendment = post_amendment("present").json()
    assert post_amendment("undeterminable").status_code == 409
    assert client.post(f"{url}{amendment['id']}/undo/").status_code == 204
    rows = client.get(url, {"chart_id": decision.chart.external_id, "senior": "sam"}).json()["results"]
    assert [(row["decision"], row["revocation"]) for row in rows] == [
        ("absent", "amended"),
        ("present", "undone"),
        ("absent", ""),
    ]


def test_the_amendment_page_shows_the_decision_and_saves_another(team, decision, create_client):
    client = create_client(team.sam)
    url = f"/studies/{team.sam.study.pk}/adjudicate/charts/{decision.chart_id}/"
    assert "Decided absent by sam" in client.get(url).text
    form = {"label": decision.pk, f"decision-{decision.pk}": "present", "last_note_id": decision.last_note_id}
    assert "Alcohol <b>present</b>" in client.post(url, form, follow=True).text


def test_an_undo_moves_the_seniors_claim_back_to_that_chart(team, create_client):
    open_round(team.operator, team.ann, ratings_per_chart=1, size=3, seed=1)
    for _ in range(3):
        rate_next_chart(team.ann, {"Alcohol": "unsure"})
    first_chart = claim_disputes(actor=team.sam)[0].chart
    claim_disputes(actor=team.sam, after_chart_id=first_chart.pk)
    decide_next_dispute(team.sam, "absent")
    label = get_current_decision()
    assert claim_disputes(actor=team.sam)[0].chart == first_chart
    page = create_client(team.sam).post(
        f"/studies/{team.sam.study.pk}/adjudicate/undo/", {"label": label.pk}, follow=True
    )
    assert page.context["chart"] == label.chart


def test_undoing_the_import_of_an_amendments_notes_restores_the_amended_decision(operator):
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_notes_file(["first", "p1", "train", "Drinks vodka"]))
    create_phenotype(actor=operator, name="Alcohol")
    rater = create_member(operator, "ann", "rater")
    senior = create_member(operator, "sam", "senior")
    open_round(operator, rater, ratings_per_chart=1)
    rate_next_chart(rater, {"Alcohol": "unsure"})
    decide_next_dispute(senior, "present")
    import_notes_csv(operator, build_notes_file(["second", "p1", "train", "Another patient's note"]))
    for answer in ("absent", "undeterminable"):
        label = get_current_decision()
        amend_decisions(actor=senior, decisions={label.pk: answer}, last_note_id=label.chart.last_note_id)
    undo_import(operator)
    assert (get_history(), list_disputes(operator)) == ([("present", "sam", True, "")], [])
