"""Signing in again never ends on a 403 or 405 page."""

import pytest

from chartreview.studies.accounts import reauthentication
from tests.support import files, studies
from tests.support.accounts import create_member_with_password, enrol_second_factor, get_username
from tests.support.forms import create_browser, load_form
from tests.support.installation import PASSWORD

CREDENTIALS = {"username": "ada", "password": PASSWORD}


@pytest.fixture
def admin(operator):
    return create_member_with_password(operator, "ada", "admin").user


@pytest.fixture
def browser(admin):
    client = create_browser()
    client.defaults["HTTP_ACCEPT"] = "text/html"
    return client


@pytest.fixture
def study_url(operator):
    return f"/studies/{operator.study.pk}/"


def sign_in(browser, url="/sign-in/"):
    return load_form(browser, url, "Sign in").submit(browser, **CREDENTIALS)


def test_a_sign_in_form_in_a_second_tab_redirects_to_its_next_url(browser):
    second_tab = load_form(browser, "/sign-in/?next=/tokens/", "Sign in")
    sign_in(browser)
    assert second_tab.submit(browser, **CREDENTIALS).url == "/tokens/"


def test_a_code_form_in_a_second_tab_redirects_to_the_studies(admin, browser):
    authenticator, _ = enrol_second_factor(admin)
    sign_in(browser)
    first_tab = load_form(browser, "/sign-in/code/", "Sign in")
    second_tab = load_form(browser, "/sign-in/code/", "Sign in")
    first_tab.submit(browser, code=authenticator.now())
    assert second_tab.submit(browser, code=authenticator.now()).url == "/"


def test_an_expired_sign_in_form_signs_nobody_in_and_offers_a_new_one(browser):
    second_tab = load_form(browser, "/sign-in/?next=/tokens/", "Sign in")
    sign_in(browser)
    load_form(browser, "/tokens/", "Sign out").submit(browser)
    response = second_tab.submit(browser, **CREDENTIALS)
    assert (response.url, get_username(browser)) == ("/sign-in/?next=/tokens/", "")
    assert "had expired" in browser.get(response.url).text


def test_any_other_form_with_an_invalid_token_is_still_forbidden(admin, browser):
    sign_in(browser)
    response = load_form(browser, "/tokens/", "Create token").submit(browser, name="A", csrfmiddlewaretoken="a" * 64)
    assert (response.status_code, admin.tokens.count()) == (403, 0)


def test_a_confirmation_page_returns_to_the_page_before_it_after_an_idle_sign_out(operator, browser, study_url):
    studies.import_notes_csv(operator, files.build_notes_csv(range(2)))
    sign_in(browser)
    form = load_form(browser, f"{study_url}data/", "Find the patient")
    browser.defaults["HTTP_REFERER"] = f"http://testserver{study_url}data/"
    html = form.submit(browser, patient_id=operator.study.patients.first().external_id).text
    assert f'data-return-url="{study_url}data/"' in html


def test_a_form_sent_without_a_session_returns_to_its_page(browser, study_url):
    sign_in(browser)
    form = load_form(browser, f"{study_url}members/", "Save")
    del browser.cookies["chartreview"]
    browser.defaults["HTTP_REFERER"] = f"http://testserver{study_url}members/"
    sign_in_url = form.submit(browser).url
    assert reauthentication.FORM_NOT_PROCESSED_MESSAGE in browser.get(sign_in_url).text
    assert sign_in(browser, sign_in_url).url == f"{study_url}members/"


def test_a_next_url_that_accepts_only_post_redirects_to_the_study(browser, study_url):
    response = sign_in(browser, f"/sign-in/?next={study_url}members/two-step/")
    response = browser.get(response.url, follow=True)
    assert response.redirect_chain == [(study_url, 302)]
    assert reauthentication.POST_ONLY_PAGE_MESSAGE in response.text
