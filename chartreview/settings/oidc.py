"""The configuration of the optional OpenID Connect provider."""

import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from chartreview.settings.environment import env

LOOPBACK_HOSTNAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class OIDCProvider:
    """The CHARTREVIEW_OIDC_* environment variables, validated."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str = "your organisation"
    username_claim: str = ""
    """The claim that is trusted to hold the username. Without one, users link their account through an invitation."""
    checks_second_factor: bool = False
    """A sign-in through the provider counts as two-step sign-in."""
    only: bool = False
    """Sign-in with a password is disabled."""
    ca_file: str = ""
    """A PEM file of the certificate authorities to trust for the provider, in place of the default ones."""
    require_auth_time: bool = True

    def __post_init__(self) -> None:
        issuer_url = urlsplit(self.issuer)
        if issuer_url.scheme != "https" and issuer_url.hostname not in LOOPBACK_HOSTNAMES:
            raise ImproperlyConfigured("CHARTREVIEW_OIDC_ISSUER must begin with https://.")
        if not (self.client_id and self.client_secret):
            raise ImproperlyConfigured("Set CHARTREVIEW_OIDC_CLIENT_ID and CHARTREVIEW_OIDC_CLIENT_SECRET too.")
        if self.ca_file:
            try:
                ssl.create_default_context(cafile=self.ca_file)
            except OSError as error:
                raise ImproperlyConfigured(
                    f"CHARTREVIEW_OIDC_CA_FILE must name a readable PEM file of certificates ({error})."
                ) from error

    @classmethod
    def from_environment(cls) -> OIDCProvider | None:
        """Return the configured provider, or None if there is none."""
        issuer = env.str("CHARTREVIEW_OIDC_ISSUER", "")
        if not issuer:
            return None
        return cls(
            issuer=issuer,
            client_id=env.str("CHARTREVIEW_OIDC_CLIENT_ID", ""),
            client_secret=env.str("CHARTREVIEW_OIDC_CLIENT_SECRET", ""),
            name=env.str("CHARTREVIEW_OIDC_NAME", "") or cls.name,
            username_claim=env.str("CHARTREVIEW_OIDC_USERNAME_CLAIM", ""),
            checks_second_factor=env.bool("CHARTREVIEW_OIDC_CHECKS_SECOND_FACTOR", False),
            only=env.bool("CHARTREVIEW_OIDC_ONLY", False),
            ca_file=env.str("CHARTREVIEW_OIDC_CA_FILE", ""),
            require_auth_time=env.bool("CHARTREVIEW_OIDC_REQUIRE_AUTH_TIME", True),
        )
