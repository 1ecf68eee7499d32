"""API tokens. Only the hash of a key is stored, so a copy of the database grants no access."""

import secrets

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.accounts import throttle
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.audit.recorder import record_account_event, record_event
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.models import Channel, Token, User

KEY_BYTE_COUNT = 20


@transaction.atomic
def create_token(*, user: User, name: str, passed_second_factor: bool) -> str:
    """Create a token at the request of `user`, and return its key, which cannot be retrieved later."""
    if user.tokens.filter(name__iexact=name).exists():
        raise UserError("You have a token with this name. Choose another, or revoke that one.")
    record_account_event(user, "token.created", name=name)
    return _store_token(user, name, passed_second_factor=passed_second_factor)


@transaction.atomic
def issue_token(*, actor: Actor, user: User) -> str:
    """Create a token for `user` at the request of the operator, and return its key."""
    record_event(actor, "token.issued", person=user.username)
    return _store_token(user, "Issued by command", passed_second_factor=True)


@transaction.atomic
def revoke_token(*, token: Token) -> None:
    record_account_event(token.user, "token.revoked", name=token.name)
    token.delete()


class HashedTokenAuthentication(TokenAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        self.ip_address = get_client_address(request)  # `authenticate_credentials` does not receive the request
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = _select_token(hash_key(key))
        if not tokens:
            throttle.record_failure(throttle.TOKEN_LIMITS, ip_address=self.ip_address)
            raise AuthenticationFailed("This token is not valid.")
        [token] = tokens
        # Only the date is stored, so that a token causes at most one write a day.
        today = timezone.localdate()
        if token.last_used_on != today:
            Token.objects.filter(pk=token.pk).update(last_used_on=today)
            record_account_event(token.user, "token.used", Channel.API, ip_address=self.ip_address, name=token.name)
        return token.user, token


@compiled_query
def _select_token(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(digest=digest, user__is_active=True)


def _store_token(user: User, name: str, *, passed_second_factor: bool) -> str:
    key = secrets.token_hex(KEY_BYTE_COUNT)
    user.tokens.create(name=name, digest=hash_key(key), second_factor=passed_second_factor)
    return key
