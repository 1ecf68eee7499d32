"""The listening socket, which is restricted to loopback addresses unless HTTPS is configured."""

import ipaddress
import socket

from django.conf import settings

from chartreview.lib.exceptions import UserError

CONNECTION_BACKLOG = 1024
TLS_REQUIRED_MESSAGE = (
    "Beyond this machine, notes and passwords would cross the network unencrypted. Give a certificate with "
    "CHARTREVIEW_TLS_CERTIFICATE and CHARTREVIEW_TLS_KEY, or set CHARTREVIEW_BEHIND_TLS_PROXY=true if a proxy "
    "provides HTTPS."
)


def list_public_hostnames() -> list[str]:
    return [hostname for hostname in settings.ALLOWED_HOSTS if hostname not in settings.LOOPBACK_HOSTS]


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        *_, socket_address = socket.getaddrinfo(host, None, family, socket.SOCK_STREAM)[0]
        ip_address = str(socket_address[0])
        if not ipaddress.ip_address(ip_address).is_loopback and not settings.HTTPS:
            raise UserError(TLS_REQUIRED_MESSAGE)
        listener = socket.create_server((ip_address, port), family=family, backlog=CONNECTION_BACKLOG)
    except (OSError, OverflowError, UnicodeError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Change --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Accepted connections inherit this.
    return listener
