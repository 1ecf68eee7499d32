"""Account recovery by the operator, for a user whose account no admin may reset."""

import secrets

from django.db import transaction

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts import links, throttle, totp
from chartreview.studies.accounts.actions import find_account, revoke_credentials
from chartreview.studies.audit.recorder import record_account_event
from chartreview.studies.models import Channel


@transaction.atomic
def recover_account(*, username: str, keep_second_factor: bool) -> str:
    """Return the URL path of a reset link. The account may be compromised, so its other credentials end at once."""
    user = find_account(username)
    if user is None:
        raise UserError(f"There is no account named “{username}”.")
    if not user.is_active:
        raise UserError(f"The account “{user.username}” is inactive, so it cannot sign in.")
    if not keep_second_factor:
        totp.clear_second_factor(user)
    revoke_credentials(user)
    throttle.reset_failed_attempts(user, throttle.PASSWORD_LIMITS, throttle.CODE_LIMITS)
    # A random password, and not an unusable one: if no admin could sign in, the setup page would open again.
    user.set_password(secrets.token_urlsafe())
    user.provider_identity = None
    user.save(update_fields=["password", "provider_identity"])
    record_account_event(user, "account.recovered", Channel.COMMAND, second_factor_kept=user.has_second_factor)
    return links.create_link(user)
