"""TLS with the certificate that CHARTREVIEW_TLS_CERTIFICATE names."""

import ssl
from typing import Any

from django.conf import settings

from chartreview.lib.exceptions import UserError

TLS_1_2_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20"  # TLS 1.2 is the oldest version that Python enables.


def validate_certificate() -> None:
    """Raise UserError unless the configured certificate and key can be loaded and belong together."""
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings.TLS_CERTIFICATE, settings.TLS_KEY or None, password="")
    except OSError as error:
        raise UserError(
            "CHARTREVIEW_TLS_CERTIFICATE and CHARTREVIEW_TLS_KEY must name readable PEM files: a certificate, and its "
            f"key without a passphrase ({error})."
        ) from error


def get_uvicorn_options() -> dict[str, Any]:
    """Return the TLS arguments of `uvicorn.Config`, which are none if no certificate is configured."""
    if not settings.TLS_CERTIFICATE:
        return {}
    return {
        "ssl_certfile": settings.TLS_CERTIFICATE,
        "ssl_keyfile": settings.TLS_KEY or None,
        "ssl_ciphers": TLS_1_2_CIPHERS,
    }
