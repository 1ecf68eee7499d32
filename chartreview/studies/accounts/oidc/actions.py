"""Maps a provider's identity to an account. The provider only authenticates: roles always come from admins."""

from django.db import transaction

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts import links
from chartreview.studies.accounts.actions import find_account, is_same_username
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.accounts.oidc.flow import (
    INVITATION_ADVICE,
    Claims,
    TokenResponse,
    fetch_username,
    get_provider,
)
from chartreview.studies.audit.recorder import record_account_event
from chartreview.studies.models import Link, User

NO_ACCOUNT_MESSAGE = f"You have no account here yet. {INVITATION_ADVICE}"


def resolve_account(*, token: TokenResponse) -> User:
    """Return the account with the token's issuer and subject, or else connect an unused one by the username claim."""
    claims = token["userinfo"]
    user = User.objects.filter(provider_identity=_hash_identity(claims)).first()
    if user is None and get_provider().username_claim:
        return _connect_account_by_username(username=fetch_username(token), claims=claims)
    if user is None or not user.is_active:
        raise UserError(NO_ACCOUNT_MESSAGE)
    return user


@transaction.atomic
def connect_account_by_link(*, link: Link, claims: Claims, ip_address: str) -> User:
    user = links.redeem_link(link, ip_address=ip_address)
    connect_account(user=user, claims=claims)
    return user


@transaction.atomic
def connect_account(*, user: User, claims: Claims) -> None:
    """Give `user` the identity in `claims`.

    The password is removed, so that closing the account at the provider also prevents signing in here.
    """
    user.provider_identity = _hash_identity(claims)
    if User.objects.filter(provider_identity=user.provider_identity).exclude(pk=user.pk).exists():
        raise UserError(f"Your account at {get_provider().name} is connected to another account here.")
    user.set_unusable_password()
    user.save(update_fields=["password", "provider_identity"])
    Link.objects.filter(user=user).delete()
    record_account_event(user, "account.provider_connected", subject=claims["sub"])


@transaction.atomic
def _connect_account_by_username(*, username: str, claims: Claims) -> User:
    user = find_account(username)
    if user is None or not user.is_active or not is_same_username(user.username, username):
        raise UserError(NO_ACCOUNT_MESSAGE)
    if user.can_sign_in or user.last_login or user.tokens.exists():
        raise UserError(
            "The account with your name is already in use, so it is not connected automatically. "
            "Sign in as before and connect it in the menu under your name, or ask an admin for a link."
        )
    connect_account(user=user, claims=claims)
    return user


def _hash_identity(claims: Claims) -> str:
    return hash_key(f"{claims['iss']} {claims['sub']}")
