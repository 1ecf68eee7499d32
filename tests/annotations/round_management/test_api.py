"""The API endpoint for rounds."""

from django.utils import timezone

from annotations.rounds.models import Round
from chartreview.notes.models import Note
from tests.support.rating import open_round, rate_next_chart
from tests.support.records import import_records_csv


def test_round_can_be_renamed(team, admin_api):
    round = open_round(team.operator, team.ann, team.bob)
    assert admin_api.post(f"rounds/{round.pk}/change/", name="Spring").json()["name"] == "Spring"


def test_unused_round_can_be_deleted(team, admin_api):
    round = open_round(team.operator, team.ann, team.bob)
    assert admin_api.client.delete(f"{admin_api.root}rounds/{round.pk}/").status_code == 204
    assert not Round.objects.exists()


def test_partly_invalid_change_is_not_applied(team, admin_api):
    round = open_round(team.operator, team.ann, team.bob)
    assert admin_api.post(f"rounds/{round.pk}/change/", open=False, add="ada").status_code == 400
    assert admin_api.get(f"rounds/{round.pk}/").json()["open"]


def test_rater_can_list_and_leave_their_rounds(team, create_api_client):
    round = open_round(team.operator, team.ann, team.bob)
    rater_api = create_api_client("ann", "rater")
    assert [own_round["id"] for own_round in rater_api.get_results("rounds/mine/")] == [round.pk]
    assert rater_api.post(f"rounds/{round.pk}/leave/").status_code == 204
    assert rater_api.get_results("rounds/mine/") == []


def test_progress_has_its_documented_fields(team, admin_api):
    round = open_round(team.operator, team.ann, team.bob, size=3)
    rate_next_chart(team.ann, seconds=30)
    progress = admin_api.get(f"rounds/{round.pk}/").json()["progress"]
    del progress["raters"]
    assert progress == {"charts": 3, "done": 1, "needed": 6, "seconds_a_chart": 30, "finished": False, "stuck": False}


def test_enrichment_with_an_unknown_rule_is_rejected(team, admin_api):
    response = admin_api.post("rounds/", name="Enriched", raters=["ann", "bob"], size=2, enrichment={"rule": 1})
    assert response.status_code == 400
    assert "no rule" in response.json()["detail"]


def test_round_can_oversample_by_a_rule_and_limit_the_notes(team, admin_api):
    Note.objects.update(written_at=timezone.now())
    Note.objects.filter(external_id="n0").update(encounter_id="e0")
    import_records_csv(team.operator, "encounters", ["encounter_id", "patient_id", "age"], ["e0", "p0", 90])
    rule = admin_api.post("rules/", name="Old", conditions=[{"test": "older", "number": 80}]).json()
    options = {"size": 2, "note_scope": {"hours": 48}, "enrichment": {"rule": rule["id"]}}
    round = admin_api.post("rounds/", name="Enriched", raters=["ann", "bob"], **options).json()
    assert round["enrichment"]["share"] == 0.5
    assert round["note_scope"]["hours"] == 48
    assert Round.objects.get().items.filter(chart__external_id="n0").exists()
