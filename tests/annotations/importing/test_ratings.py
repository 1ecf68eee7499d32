"""The names of imported raters."""

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts.recovery import recover_account
from chartreview.studies.models import User
from tests.support.label_files import get_ratings, import_lines
from tests.support.studies import create_member


def test_a_name_with_spaces_is_one_rater_and_not_a_similar_account(actor):
    create_member(actor, "ann.lee", "rater")
    import_lines(actor, "note_id,rater,Gout", "n0,Ann Lee,1", "n1,ann\N{NO-BREAK SPACE} lee,0", "n0,AnnLee,0")
    assert get_ratings(actor) == {("n0", "Ann Lee", "present"), ("n1", "Ann Lee", "absent"), ("n0", "AnnLee", "absent")}


def test_a_name_that_is_not_a_username_cannot_get_access(actor):
    import_lines(actor, "note_id,Gout", "n0,1", rater="O'Neil, Ann")
    assert not User.objects.get(username="O'Neil, Ann").is_active
    with pytest.raises(UserError, match="only names imported ratings"):
        create_member(actor, "O'Neil, Ann", "rater")
    with pytest.raises(UserError, match="inactive"):
        recover_account(username="O'Neil, Ann", keep_second_factor=False)


def test_initials_that_equal_a_missing_data_code_name_a_rater(actor):
    import_lines(actor, "note_id,rater,Gout", "n0,NP,1")
    assert get_ratings(actor) == {("n0", "NP", "present")}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("NULL", "the column “rater” names no rater"), ("ann\N{RIGHT-TO-LEFT OVERRIDE}", "printable"), ("a " * 99, "150")],
)
def test_an_invalid_name_is_rejected_with_its_row(actor, name, cause):
    with pytest.raises(UserError, match=f"Row 2: .*{cause}"):
        import_lines(actor, "note_id,rater,Gout", f"n0,{name},1")


def test_a_row_of_totals_needs_no_rater(actor):
    assert "no chart has the id: 1 row" in import_lines(actor, "note_id,rater,Gout", "n0,ann,1", "Total,,1")
