"""No new account has a name that differs from another only by case or Unicode normalisation."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from django.core.management import call_command
from django.db import connection

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts import actions
from chartreview.studies.actions import create_study, get_or_create_study_operator
from chartreview.studies.models import User
from tests.support import files, studies
from tests.support.accounts import create_member_with_password, get_username, sign_in_with_password
from tests.support.installation import PASSWORD


@pytest.fixture
def emile(operator):
    return studies.create_member(operator, "Émile", "admin")


@pytest.mark.parametrize("url", ["/studies/{}/members/", "/api/studies/{}/members/"])
@pytest.mark.parametrize("username", ["émile", unicodedata.normalize("NFD", "émile")])
def test_the_page_and_the_api_reject_a_name_that_differs_by_case(emile, create_client, url, username):
    response = create_client(emile).post(url.format(emile.study.pk), {"username": username, "roles": ["rater"]})
    assert "is too similar" in response.text
    assert User.objects.count() == 1


def test_the_command_rejects_a_name_that_differs_by_case(emile):
    with pytest.raises(SystemExit, match="too similar"):
        call_command("create_user", "émile", "--role=rater", "--token", "--study=Trial")


def test_a_label_import_rejects_a_rater_whose_name_differs_by_case(operator, emile):
    studies.import_notes_csv(operator, files.build_notes_csv(range(4)))
    with pytest.raises(UserError, match="too similar"):
        studies.import_labels_csv(operator, files.build_labels_csv(range(4)), rater="émile")


def test_the_first_admin_cannot_have_a_name_that_differs_by_case(emile):
    with pytest.raises(UserError, match="too similar"):
        actions.create_first_admin(username="émile", password=PASSWORD)


@pytest.mark.parametrize("username", ["ÉMILE", unicodedata.normalize("NFD", "Émile")])
def test_ascii_case_and_decomposed_accents_name_the_existing_account(operator, emile, username):
    assert studies.create_member(operator, username, "rater").user == emile.user


def test_a_name_that_differs_by_an_accent_is_another_account(operator, emile):
    assert studies.create_member(operator, "Emile", "rater").user != emile.user


def test_concurrent_requests_in_two_studies_create_one_account(operator):
    barrier = Barrier(2)

    def add_member(actor, username):
        barrier.wait()
        with suppress(UserError):
            studies.create_member(actor, username, "rater")
        connection.close()

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(add_member, [operator, get_or_create_study_operator("Other")], ["Émile", "émile"]))
    assert User.objects.count() == 1


def test_existing_accounts_that_differ_by_case_each_sign_in_and_take_roles(operator):
    usernames = ["Émile", "émile"]
    for username in usernames:
        User.objects.create_user(username, password=PASSWORD)
    assert [studies.create_member(operator, username, "rater").user.username for username in usernames] == usernames
    assert [get_username(sign_in_with_password(username)) for username in usernames] == usernames


def test_signing_in_ignores_the_case_of_accented_letters(operator):
    create_member_with_password(operator, "Émile", "rater")
    assert get_username(sign_in_with_password("émile")) == "Émile"


def test_a_study_name_that_differs_by_case_is_rejected(operator):
    create_study(user=None, name="Étude")
    with pytest.raises(UserError, match="Another study"):
        create_study(user=None, name="étude")
