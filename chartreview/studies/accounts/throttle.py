"""Rate limits on failed authentication. Attempts are database rows, so limits hold across processes and restarts."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from chartreview.lib.exceptions import UserError
from chartreview.studies.audit.recorder import record_account_event
from chartreview.studies.ip_addresses import get_network
from chartreview.studies.models import Attempt, Channel, User

WINDOW_MINUTES = 15


class AttemptLimits(NamedTuple):
    """How many failures of one kind of credential are allowed in any window of `WINDOW_MINUTES`."""

    credential: str
    """Stored in `Attempt.secret` and in audit events."""
    per_account_and_network: int
    per_account: int
    per_network: int
    via: Channel = Channel.PAGE


# One host cannot lock an account for every network, and one user cannot lock out a ward that shares an address.
PASSWORD_LIMITS = AttemptLimits("password", per_account_and_network=5, per_account=20, per_network=100)
CODE_LIMITS = AttemptLimits("code", per_account_and_network=5, per_account=5, per_network=100)
TOKEN_LIMITS = AttemptLimits("token", per_account_and_network=5, per_account=100, per_network=5, via=Channel.API)
PROVIDER_LIMITS = AttemptLimits("provider", per_account_and_network=20, per_account=100, per_network=20)


class ThrottledError(UserError):
    status_code = HTTPStatus.TOO_MANY_REQUESTS


def verify_with_throttling(
    limits: AttemptLimits, is_valid: Callable[[], bool], *, user: User | None, username: str = "", ip_address: str
) -> bool:
    """Return `is_valid()` and audit a failure, or raise `ThrottledError` without calling it if a limit is exceeded.

    If `user` is None, the unknown `username` is limited like any other, so that throttling reveals no account.
    Call it outside a transaction: the attempt is committed before it is counted, so concurrent attempts see each other.
    """
    Attempt.objects.filter(at__lt=timezone.now() - timedelta(minutes=WINDOW_MINUTES)).delete()
    account = _hash_username(user.username if user else username)
    network = get_network(ip_address)
    attempt = Attempt.objects.create(secret=limits.credential, account=account, network=network)
    remaining_count = _count_remaining_attempts(limits, account, network)
    if remaining_count < 0:
        attempt.delete()
        raise ThrottledError(f"Too many wrong tries. Wait {WINDOW_MINUTES} minutes, then try again.")
    if is_valid():
        Attempt.objects.filter(secret=limits.credential, account=account, network=network).delete()
        return True
    record_account_event(user, "account.sign_in_failed", limits.via, ip_address=ip_address, wrong=limits.credential)
    if remaining_count == 0 and limits in (PASSWORD_LIMITS, CODE_LIMITS):
        record_account_event(user, "account.locked_out", limits.via, ip_address=ip_address, minutes=WINDOW_MINUTES)
    return False


def record_failure(limits: AttemptLimits, *, ip_address: str) -> None:
    """Audit the failure of a credential that cannot be guessed. `limits` only cap the number of audit events."""
    with suppress(ThrottledError):
        verify_with_throttling(limits, lambda: False, user=None, ip_address=ip_address)


def reset_failed_attempts(user: User, *all_limits: AttemptLimits) -> None:
    credentials = [limits.credential for limits in all_limits]
    Attempt.objects.filter(account=_hash_username(user.username), secret__in=credentials).delete()


def _count_remaining_attempts(limits: AttemptLimits, account: str, network: str) -> int:
    """Return how many attempts the tightest limit still allows, which is negative once it is exceeded."""
    counts: dict[str, int] = Attempt.objects.filter(secret=limits.credential).aggregate(
        per_account_and_network=Count("pk", filter=Q(account=account, network=network)),
        per_account=Count("pk", filter=Q(account=account)),
        per_network=Count("pk", filter=Q(network=network)),
    )
    return min(
        limits.per_account_and_network - counts["per_account_and_network"],
        limits.per_account - counts["per_account"],
        limits.per_network - counts["per_network"],
    )


def _hash_username(username: str) -> str:
    return salted_hmac("chartreview.throttle", username.casefold(), algorithm="sha256").hexdigest()
