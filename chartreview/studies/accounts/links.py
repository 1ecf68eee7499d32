"""Single-use links that an admin passes on: an invitation, or a reset for a user who cannot sign in."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor, get_memberships
from chartreview.studies.accounts import throttle
from chartreview.studies.accounts.actions import revoke_credentials, set_password
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.audit.recorder import record_account_event, record_event
from chartreview.studies.models import Link, Role, User

INVITATION_LIFETIME = timedelta(days=7)
RESET_LIFETIME = timedelta(days=1)
KEY_BYTE_COUNT = 32
INVALID_LINK_MESSAGE = "This link no longer works. Ask your admin for a new one."


def can_reset_account(admin: User | None, user: User, *, passed_second_factor: bool) -> bool:
    """Return whether `admin` administers every study of `user`. `admin` is None for the operator.

    Whoever resets an account can sign in to it, so it must grant no access beyond the admin's own. Studies that `user`
    has left count too, since restoring one role there would grant access again.
    """
    if admin is None:
        return True
    if user == admin or user.is_superuser:
        return False
    admin_memberships = get_memberships(admin).filter(admin=True)
    if not passed_second_factor:
        admin_memberships = admin_memberships.filter(study__requires_second_factor=False)
    return not user.memberships.exclude(study__in=admin_memberships.values("study")).exists()


def check_can_reset_account(actor: Actor, user: User) -> None:
    """Raise `UserError` unless `actor` may reset the sign-in or the second factor of `user`."""
    actor.require_role(Role.ADMIN)
    if user == actor.user:
        raise UserError("You cannot reset your own account. Change it in the menu under your name.")
    if not get_memberships(user).filter(study=actor.study).exists():
        raise UserError(f"Give {user.username} a role first.")
    if not can_reset_account(actor.user, user, passed_second_factor=actor.passed_second_factor):
        raise UserError(
            f"The account {user.username} reaches beyond your studies. "
            "Ask an admin of all its studies, or whoever runs the server."
        )


@transaction.atomic
def issue_link(*, actor: Actor, user: User) -> str:
    """Return the URL path of a new link for `user`. The account is unchanged until the link is redeemed."""
    check_can_reset_account(actor, user)
    record_event(actor, "member.reset_link_issued" if user.can_sign_in else "member.invited", person=user.username)
    return create_link(user, issuer=actor.user, issuer_second_factor=actor.passed_second_factor)


def create_link(user: User, *, issuer: User | None = None, issuer_second_factor: bool = True) -> str:
    """Replace the link of `user` and return its URL path. The caller checks permissions and records the event."""
    key = secrets.token_urlsafe(KEY_BYTE_COUNT)
    lifetime = RESET_LIFETIME if user.can_sign_in else INVITATION_LIFETIME
    Link.objects.update_or_create(
        user=user,
        defaults={
            "issuer": issuer,
            "issuer_second_factor": issuer_second_factor,
            "digest": hash_key(key),
            "expires_at": timezone.now() + lifetime,
        },
    )
    return reverse("invitation", args=[key])


def find_valid_link(key_digest: str) -> Link | None:
    link = Link.objects.filter(digest=key_digest, expires_at__gt=timezone.now(), user__is_active=True).first()
    # The issuer is checked again, since the user may have joined another study after the link was issued.
    if link and can_reset_account(link.issuer, link.user, passed_second_factor=link.issuer_second_factor):
        return link
    return None


def redeem_link(link: Link, *, ip_address: str) -> User:
    """Delete `link` and return its user, whose second factor stays enabled.

    Call it in the transaction that gives the account its new sign-in method.
    """
    deleted_count, _ = Link.objects.filter(pk=link.pk, digest=link.digest).delete()
    if not deleted_count:
        raise UserError(INVALID_LINK_MESSAGE)
    if link.user.can_sign_in:
        revoke_credentials(link.user)
    throttle.reset_failed_attempts(link.user, throttle.PASSWORD_LIMITS)
    issuer_name = link.issuer.username if link.issuer else "the operator"
    record_account_event(link.user, "account.link_used", ip_address=ip_address, issuer=issuer_name)
    return link.user


@transaction.atomic
def set_password_by_link(*, link: Link, password: str, ip_address: str) -> User:
    user = redeem_link(link, ip_address=ip_address)
    set_password(user=user, password=password)
    return user
