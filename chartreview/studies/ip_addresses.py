"""The IP address of a request's client, for the audit trail and for throttling."""

import re
from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest

# A bracketed IPv6 address with an optional port, or an IPv4 address with a port.
HOST_AND_PORT_PATTERN = re.compile(r"\[(?P<ipv6>[^\]]+)\](?::\d+)?|(?P<ipv4>[\d.]+):\d+")


def get_client_address(request: HttpRequest) -> str:
    """Return the client's normalised IP address, or an empty string if it is not valid."""
    host = request.META.get("REMOTE_ADDR", "")
    if settings.BEHIND_TLS_PROXY:
        # The proxy appends the address of its peer. Earlier entries come from the client, and can be forged.
        _, _, host = request.META.get("HTTP_X_FORWARDED_FOR", host).rpartition(",")
    host, _, _zone_id = _strip_port(host.strip()).partition("%")
    try:
        address = ip_address(host)
    except ValueError:
        return ""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return str(address)


def get_network(address: str) -> str:
    """Return the /64 network of an IPv6 `address`, since one host can use all of it. Return any other unchanged."""
    return str(ip_network((address, 64), strict=False)) if ":" in address else address


def _strip_port(host: str) -> str:
    match = HOST_AND_PORT_PATTERN.fullmatch(host)
    return (match["ipv6"] or match["ipv4"]) if match else host
