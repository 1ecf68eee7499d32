"""Builds the Authlib client. Import it lazily: Authlib is slow to load, and most processes never need it."""

from functools import cache
from typing import Any

from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from authlib.integrations.requests_client import OAuth2Session

from chartreview.settings.oidc import OIDCProvider

TIMEOUT_SECONDS = 10


class ProviderSession(OAuth2Session):
    def request(self, *args: Any, **kwargs: Any) -> Any:
        """Pass `verify` with each request, since requests prefers REQUESTS_CA_BUNDLE to a session's own value."""
        kwargs.setdefault("verify", self.verify)
        return super().request(*args, **kwargs)


class ProviderClient(DjangoOAuth2App):
    client_cls = ProviderSession


@cache
def build_client(provider: OIDCProvider) -> Any:
    return OAuth().register(
        "provider",
        client_cls=ProviderClient,
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email" if provider.username_claim else "openid",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
            "verify": provider.ca_file or True,
        },
    )
