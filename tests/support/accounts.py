"""Signs users in through the sign-in form, in process."""

import time

import pyotp
from django.contrib.auth import get_user
from django.test import Client

from chartreview.studies.accounts import actions, totp
from tests.support.installation import PASSWORD
from tests.support.studies import create_member

NEW_PASSWORD = {"new_password1": "nine loud geese", "new_password2": "nine loud geese"}


def create_member_with_password(operator, name, *roles):
    actor = create_member(operator, name, *roles)
    actions.set_password(user=actor.user, password=PASSWORD)
    return actor


def sign_in_with_password(name, password=PASSWORD, ip_address="127.0.0.1", **headers):
    """Return a new client that has posted the sign-in form."""
    client = Client(REMOTE_ADDR=ip_address, headers=headers)
    client.post("/sign-in/", {"username": name, "password": password})
    return client


def get_username(client):
    return get_user(client).username


def enrol_second_factor(user):
    """Enable TOTP for `user`. Return the authenticator, whose current code is unused, and the recovery codes."""
    authenticator = pyotp.TOTP(totp.generate_secret())
    codes = totp.enable_second_factor(user=user, secret=authenticator.secret, code=authenticator.now())
    type(user).objects.filter(pk=user.pk).update(totp_step=time.time() // 30 - 2)
    return authenticator, codes


def list_audit_actions(operator, prefix=""):
    return list(operator.study.events.filter(action__startswith=prefix).order_by("pk").values_list("action", flat=True))
