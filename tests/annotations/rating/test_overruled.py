"""What a rater sees of the decisions that overruled them."""

from annotations.blinding import get_reveals
from annotations.rating.models import Submission
from chartreview.notes.models import Patient, Split
from tests.support.rating import decide_next_dispute, submit_answers


def test_only_the_overruled_rater_sees_the_escaped_reason(team, disputed_worksheet, create_client):
    decide_next_dispute(team.sam, "absent", reason="Only <b>social</b> drinking")
    url = f"/studies/{team.ann.study.pk}/overruled/?test"
    assert "Only &lt;b&gt;social" in create_client(team.ann).get(url).text
    assert "social" not in create_client(team.bob).get(url).text


def test_amendment_after_seeing_the_decision_is_assisted(team, disputed_worksheet, create_client):
    decide_next_dispute(team.sam, "absent")
    create_client(team.ann).get(f"/studies/{team.ann.study.pk}/overruled/?test")
    submit_answers(team.ann, disputed_worksheet)
    submissions = Submission.objects.filter(rater=team.ann.user).order_by("pk")
    assert [submission.assisted for submission in submissions] == [False, True]


def test_api_lists_only_own_overruled_ratings_with_the_reason(team, disputed_worksheet, create_api_client):
    decide_next_dispute(team.sam, "absent", "Only the father drinks.")
    [rating] = create_api_client("ann", "rater").get_results("overruled/", test=True)
    assert rating.items() >= {"answer": "present", "decision": "absent", "reason": "Only the father drinks."}.items()
    assert create_api_client("bob", "rater").get_results("overruled/", test=True) == []


def test_api_omits_test_charts_by_default(team, disputed_worksheet, create_api_client):
    decide_next_dispute(team.sam, "absent")
    Patient.objects.update(split=Split.TEST)
    rater_api = create_api_client("ann", "rater")
    assert rater_api.get_results("overruled/") == []
    assert not get_reveals(team.ann.user).exists()
    assert len(rater_api.get_results("overruled/", test=True)) == 1
