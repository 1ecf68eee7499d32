"""A form that is sent twice has one effect, and both requests get its result."""

import base64
import re
from datetime import timedelta

import pyotp
import pytest
from cryptography.fernet import Fernet, InvalidToken
from django.db.models import F

from chartreview.notes.uploads.queries import get_pending_uploads
from chartreview.studies import idempotency
from chartreview.studies.accounts import links
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.models import FormSubmission, Link
from tests.support import files, studies
from tests.support.accounts import NEW_PASSWORD, create_member_with_password, get_username
from tests.support.forms import clone_browser, create_browser, load_form, submit_concurrently
from tests.support.installation import PASSWORD


@pytest.fixture
def admin(operator):
    return create_member_with_password(operator, "ada", "admin", "rater").user


@pytest.fixture
def browser(admin):
    return create_browser(admin)


@pytest.fixture
def study_url(operator):
    return f"/studies/{operator.study.pk}/"


@pytest.fixture
def token_form(browser):
    return load_form(browser, "/tokens/", "Create token")


def parse_token(response):
    match = re.search(r'id="key"[^>]* value="(\w+)"', response.text)
    return match and match[1]


def age_submissions(age):
    FormSubmission.objects.update(updated_at=F("updated_at") - age)


def test_two_concurrent_submissions_open_one_round(operator, browser, study_url):
    studies.import_notes_csv(operator, files.build_notes_csv(range(10)))
    studies.import_labels_csv(operator, files.build_labels_csv(range(4)))
    studies.create_member(operator, "bob", "rater")
    form = load_form(browser, f"{study_url}rounds/new/", "Open the round")
    results = submit_concurrently(browser, form, size=2)
    assert [response.url for _, response in results] == [f"{study_url}rounds/"] * 2
    assert operator.study.rounds.count() == 1
    assert browser.get(f"{study_url}rounds/").text.count("Round 1 is open.") == 1


def test_both_submissions_that_enable_totp_show_the_recovery_codes_and_stay_signed_in(admin, browser):
    form = load_form(browser, "/two-step/", "Turn on")
    code = pyotp.TOTP(form.element.get_element_by_id("secret").text).now()
    results = submit_concurrently(browser, form, code=code)
    stored_digests = set(admin.recovery_codes.values_list("digest", flat=True))
    assert len(stored_digests) == 10
    for client, response in results:
        displayed_codes = re.findall(r"\w{4}-\w{4}-\w{4}-\w{4}", response.text)
        assert {hash_key(code.replace("-", "")) for code in displayed_codes} == stored_digests
        assert get_username(client) == "ada"


def test_both_submissions_that_set_a_password_sign_in(operator):
    browser = create_browser()
    link = links.issue_link(actor=operator, user=studies.create_member(operator, "ann", "rater").user)
    results = submit_concurrently(browser, load_form(browser, link, "Set password"), **NEW_PASSWORD)
    assert [(get_username(client), response.url) for client, response in results] == [("ann", "/")] * 2


def test_a_duplicate_with_rotated_cookies_is_not_rejected_as_a_forgery(admin):
    browser = create_browser()
    form = load_form(browser, "/sign-in/", "Sign in")
    responses = [form.submit(browser, username="ada", password=PASSWORD) for _ in range(2)]
    assert [response.url for response in responses] == ["/", "/"]
    assert get_username(browser) == "ada"


def test_a_duplicate_invitation_shows_the_valid_link(browser, study_url):
    form = load_form(browser, f"{study_url}members/", "Add")
    submit_concurrently(browser, form, username="ann", roles="rater")
    key = re.search(r"/invitation/([\w-]+)/", browser.get(f"{study_url}members/").text)[1]
    assert Link.objects.get().digest == hash_key(key)


def test_a_duplicate_upload_is_staged_once_and_another_file_is_staged_separately(operator, browser, study_url):
    form = load_form(browser, f"{study_url}data/", "Preview the notes")
    results = submit_concurrently(browser, form, files={"file": files.build_notes_csv([1])})
    assert results[0][1].url == results[1][1].url
    assert get_pending_uploads(operator.study).count() == 1
    assert form.submit(browser, files={"file": files.build_notes_csv([2])}).url != results[0][1].url


def test_reloading_a_new_token_shows_the_same_token(admin, browser, token_form):
    keys = {parse_token(token_form.submit(browser, name="Nightly")) for _ in range(2)}
    assert [hash_key(key) for key in keys] == [admin.tokens.get().digest]


def test_a_late_reload_shows_a_message_and_hides_the_token(admin, browser, token_form):
    key = parse_token(token_form.submit(browser, name="Nightly"))
    age_submissions(idempotency.REPLAY_PERIOD)
    html = browser.get(token_form.submit(browser, name="Nightly").url).text
    assert idempotency.ALREADY_SUBMITTED_MESSAGE in html
    assert key not in html
    assert admin.tokens.count() == 1


def test_a_reload_after_signing_out_hides_the_token(browser, token_form):
    token_form.submit(browser, name="Nightly")
    load_form(browser, "/tokens/", "Sign out").submit(browser)
    response = token_form.submit(browser, name="Nightly")
    assert (response.status_code, response.content, get_username(browser)) == (302, b"", "")


def test_a_replayed_sign_in_does_not_restore_an_ended_session(admin):
    browser = create_browser()
    form = load_form(browser, "/sign-in/", "Sign in")
    stale_browser = clone_browser(browser)
    form.submit(browser, username="ada", password=PASSWORD)
    load_form(browser, "/tokens/", "Sign out").submit(browser)
    form.submit(stale_browser, username="ada", password=PASSWORD)
    assert get_username(stale_browser) == ""


def test_the_stored_response_cannot_be_decrypted_from_its_row(browser, token_form):
    key = parse_token(token_form.submit(browser, name="Nightly"))
    submission = FormSubmission.objects.get()
    assert key.encode() not in base64.urlsafe_b64decode(submission.encrypted_response)
    with pytest.raises(InvalidToken):
        Fernet(base64.urlsafe_b64encode(bytes.fromhex(submission.digest))).decrypt(submission.encrypted_response)


def test_the_same_input_from_a_newly_loaded_page_is_a_new_submission(admin, browser, token_form):
    token_form.submit(browser, name="Nightly")
    admin.tokens.all().delete()
    assert parse_token(load_form(browser, "/tokens/", "Create token").submit(browser, name="Nightly"))


def test_a_rejected_submission_is_not_stored_and_can_succeed_later(admin, browser, token_form):
    admin.tokens.create(name="Nightly", digest="")
    assert not parse_token(token_form.submit(browser, name="Nightly"))
    assert not FormSubmission.objects.exists()
    admin.tokens.all().delete()
    assert parse_token(token_form.submit(browser, name="Nightly"))


def test_a_submission_that_was_redirected_to_sign_in_is_not_stored(browser, token_form):
    del browser.cookies["chartreview"]
    assert token_form.submit(browser, name="Nightly").url.startswith("/sign-in/")
    assert not FormSubmission.objects.exists()


def test_a_submission_whose_process_died_is_not_run_again(admin, browser, token_form):
    token_form.submit(browser, name="Nightly")
    FormSubmission.objects.update(encrypted_response="")
    age_submissions(idempotency.WAIT_TIMEOUT)
    response = token_form.submit(browser, name="Nightly")
    assert (response.status_code, admin.tokens.count()) == (409, 1)
    assert "Check whether the change was made" in response.text


def test_submissions_are_deleted_after_the_maximum_session_age(browser, token_form, settings):
    token_form.submit(browser, name="First")
    age_submissions(timedelta(seconds=settings.SESSION_COOKIE_AGE))
    token_form.submit(browser, name="Second")
    assert FormSubmission.objects.count() == 1


def test_a_script_that_sends_the_cookie_as_its_token_is_not_deduplicated(browser, token_form):
    assert parse_token(
        token_form.submit(browser, name="Nightly", csrfmiddlewaretoken=browser.cookies["csrftoken"].value)
    )
    assert not FormSubmission.objects.exists()
