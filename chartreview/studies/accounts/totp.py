"""The second factor: time-based one-time passwords (RFC 6238), and recovery codes for when the app is lost."""

import re
import time

import pyotp
from django.db import transaction
from django.utils.crypto import constant_time_compare, get_random_string

from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.accounts import links, throttle
from chartreview.studies.accounts.actions import end_sessions
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.audit.recorder import record_account_event, record_event
from chartreview.studies.models import RecoveryCode, User

STEP_SECONDS = 30
RECOVERY_CODE_COUNT = 10
RECOVERY_CODE_LENGTH = 16
RECOVERY_CODE_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # without the lookalikes i, l, o, 0 and 1


def generate_secret() -> str:
    return pyotp.random_base32()


def build_provisioning_uri(user: User, secret: str) -> str:
    return pyotp.TOTP(secret).provisioning_uri(user.username, issuer_name="ChartReview")


@transaction.atomic
def enable_second_factor(*, user: User, secret: str, code: str) -> list[str]:
    """Store `secret` if `code` is valid for it, and return new recovery codes.

    The user's sessions end, since they were authenticated by the password alone.
    """
    time_step = _find_time_step(_normalise_code(code), secret)
    if time_step is None:
        raise UserError("This is not the code that the app shows now. Check that your phone’s clock is right.")
    updated_count = User.objects.filter(pk=user.pk, totp_secret="").update(totp_secret=secret, totp_step=time_step)
    if not updated_count:
        raise UserError("Two-step sign-in is on already.")
    user.totp_secret = secret
    end_sessions(user)
    record_account_event(user, "second_factor.turned_on")
    return _replace_recovery_codes(user)


def verify_code(*, user: User, code: str, ip_address: str) -> None:
    """Consume `code`, which is a TOTP code or a recovery code. Raise `UserError` if it is wrong or already used."""
    if not throttle.verify_with_throttling(
        throttle.CODE_LIMITS, lambda: _consume_code(user, code, ip_address), user=user, ip_address=ip_address
    ):
        raise UserError("This code is wrong, or has been used. Wait for the app’s next one.")


@transaction.atomic
def renew_recovery_codes(*, user: User) -> list[str]:
    record_account_event(user, "second_factor.recovery_codes_renewed")
    return _replace_recovery_codes(user)


@transaction.atomic
def disable_second_factor(*, user: User) -> None:
    clear_second_factor(user)
    record_account_event(user, "second_factor.turned_off")


@transaction.atomic
def reset_second_factor(*, actor: Actor, user: User) -> None:
    """Let an admin disable the second factor of a user who has lost both the app and the recovery codes."""
    links.check_can_reset_account(actor, user)
    clear_second_factor(user)
    end_sessions(user)
    record_event(actor, "member.second_factor_reset", person=user.username)


def clear_second_factor(user: User) -> None:
    """Delete the secret, recovery codes and failed code attempts of `user`. The caller records the audit event."""
    user.totp_secret = ""
    user.totp_step = 0
    user.save(update_fields=["totp_secret", "totp_step"])
    user.recovery_codes.all().delete()
    throttle.reset_failed_attempts(user, throttle.CODE_LIMITS)


def _consume_code(user: User, code: str, ip_address: str) -> bool:
    """Return whether `code` was valid. One SQL statement claims it, so of concurrent requests only one succeeds."""
    code = _normalise_code(code)
    time_step = _find_time_step(code, user.totp_secret) if user.has_second_factor else None
    if time_step is not None:
        return User.objects.filter(pk=user.pk, totp_step__lt=time_step).update(totp_step=time_step) > 0
    deleted_count, _ = user.recovery_codes.filter(digest=hash_key(code)).delete()
    if deleted_count:
        record_account_event(user, "second_factor.recovery_code_used", ip_address=ip_address)
    return deleted_count > 0


def _replace_recovery_codes(user: User) -> list[str]:
    """Return the new codes, formatted in groups of four characters."""
    codes = [get_random_string(RECOVERY_CODE_LENGTH, RECOVERY_CODE_ALPHABET) for _ in range(RECOVERY_CODE_COUNT)]
    user.recovery_codes.all().delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(user=user, digest=hash_key(code)) for code in codes)
    return ["-".join(re.findall(".{4}", code)) for code in codes]


def _find_time_step(code: str, secret: str) -> int | None:
    """Return the time step at which `code` is valid. One step either way allows for slow typing and clock drift."""
    current_step = int(time.time() // STEP_SECONDS)
    generator = pyotp.HOTP(secret)
    for step in (current_step + 1, current_step, current_step - 1):
        if constant_time_compare(code, generator.at(step)):
            return step
    return None


def _normalise_code(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()
