"""Finds and creates accounts, and verifies, sets and revokes their credentials. There is no self-registration."""

from django.conf import settings
from django.contrib.auth import authenticate
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import connection, transaction
from django.db.models import F, Q
from django.utils.crypto import salted_hmac

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts import throttle
from chartreview.studies.audit.recorder import record_account_event
from chartreview.studies.models import Channel, Link, User
from chartreview.studies.names import fold_ascii_case, fold_name

ACCOUNT_CREATION_LOCK_ID = 0x43485241


def needs_first_admin() -> bool:
    """Return whether no superuser or study admin is able to sign in."""
    admins = User.objects.filter(Q(is_superuser=True) | Q(memberships__admin=True))
    return not admins.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX, provider_identity=None).exists()


def get_setup_code() -> str:
    """Return the code that `serve` prints, so that only someone at its terminal can create the first admin."""
    return salted_hmac("chartreview.setup", "", algorithm="sha256").hexdigest()[:20]


@transaction.atomic
def create_first_admin(*, username: str, password: str) -> User:
    if not needs_first_admin():
        raise UserError("There is an admin already. Ask them to invite you.")
    reserve_username(username)
    user = User.objects.create_superuser(username, password=password)
    record_account_event(user, "account.first_admin_created")
    return user


def find_account(username: str) -> User | None:
    """Return the account named `username`, ignoring case and Unicode normalisation.

    If several accounts match, prefer the exact name, and then a name that differs only by ASCII case.
    """
    username = User.normalize_username(username)
    folded_name = fold_name(username)
    matches = [name for name in User.objects.values_list("username", flat=True) if fold_name(name) == folded_name]
    if not matches:
        return None
    closest_name = min(matches, key=lambda name: (name != username, not is_same_username(name, username), name))
    return User.objects.get(username=closest_name)


def is_same_username(stored_name: str, entered_name: str) -> bool:
    """Return whether `entered_name` may be given the account's roles or identity: only ASCII case may differ."""
    return fold_ascii_case(stored_name) == fold_ascii_case(User.normalize_username(entered_name))


def reserve_username(username: str) -> None:
    """Raise `UserError` if an account has a similar name. Call it in the transaction that creates the account."""
    if connection.vendor == "postgresql":  # a SQLite transaction already excludes other writers
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ACCOUNT_CREATION_LOCK_ID])
    if similar_user := find_account(username):
        raise UserError(
            f"The name “{username}” is too similar to that of the account “{similar_user.username}”. "
            "Type that name exactly if it is the same person, or choose a different one."
        )


def are_passwords_allowed() -> bool:
    return not (settings.OIDC and settings.OIDC.only)


def verify_password(*, username: str, password: str, ip_address: str) -> User:
    """Return the account with these credentials, or raise `UserError`.

    An unknown `username` takes as long as a wrong password and gives the same message, so neither reveals an account.
    """
    user = find_account(username)
    stored_username = user.username if user else username

    def is_password_valid() -> bool:
        return authenticate(username=stored_username, password=password) is not None

    is_valid = throttle.verify_with_throttling(
        throttle.PASSWORD_LIMITS, is_password_valid, user=user, username=username, ip_address=ip_address
    )
    if not is_valid or user is None:
        raise UserError("The username or password is wrong.")
    user.refresh_from_db()  # `authenticate` may have upgraded the password hash
    return user


@transaction.atomic
def set_password(*, user: User, password: str, via: Channel = Channel.PAGE) -> None:
    """Set the password, which ends the user's other sessions.

    An account has one sign-in method, so this also disconnects it from the provider and deletes its link.
    """
    user.set_password(password)
    user.provider_identity = None
    user.save(update_fields=["password", "provider_identity"])
    Link.objects.filter(user=user).delete()
    record_account_event(user, "account.password_set", via)


def end_sessions(user: User) -> None:
    """Invalidate every session of `user`, by changing the session hash."""
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db(fields=["session_epoch"])


def revoke_credentials(user: User) -> None:
    """End the sessions of `user`, and delete their API tokens and every link issued for them or by them."""
    end_sessions(user)
    user.tokens.all().delete()
    Link.objects.filter(Q(user=user) | Q(issuer=user)).delete()
