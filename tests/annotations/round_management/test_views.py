"""The pages that create, rename and delete a round."""

from django.urls import reverse

from annotations.round_management.forms import NewRoundForm
from annotations.rounds.actions import rename_round
from annotations.rounds.models import Round
from tests.support.rating import open_round


def test_the_pages_rename_and_delete_a_round(team, admin_browser):
    arguments = [team.operator.study.pk, open_round(team.operator, team.ann, team.bob).pk]
    admin_browser.post(reverse("edit-round", args=arguments), {"name": "Spring"})
    page = admin_browser.post(reverse("delete-round", args=arguments), follow=True)
    assert "Deleted Spring." in page.text
    assert not Round.objects.exists()


def test_default_name_skips_a_name_in_use(team):
    round = open_round(team.operator, team.ann, team.bob, size=1)
    rename_round(actor=team.operator, round=round, name="Round 2")
    assert NewRoundForm(team.operator.study).initial["name"] == "Round 3"


def test_qualifying_form_selects_no_candidate_by_default(team, admin_browser):
    url = reverse("new-round", args=[team.operator.study.pk])
    default_rater_ids = admin_browser.get(url).context["form"]["raters"].value()
    data = {"name": "Entry test", "purpose": "qualifying", "senior": team.sam.user.pk, "raters": default_rater_ids}

    page = admin_browser.post(url, data)
    assert "Tick at least one candidate." in page.text
    assert "needs a number of charts" in page.text
    assert 'value="Entry test"' in page.text

    admin_browser.post(url, data | {"candidates": [team.ann.user.pk], "size": 4})
    assert set(Round.objects.get().participants.values_list("user__username", flat=True)) == {"ann", "sam"}
