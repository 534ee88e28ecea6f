"""An HTTP client that never asks a proxy for this machine."""

import ipaddress
import socket

import httpx


def is_loopback(host: str) -> bool:
    """By its address, however that is spelt. 0.0.0.0 counts: a server prints it, and it leads to this machine."""
    if f".{host.lower().rstrip('.')}".endswith(".localhost"):
        return True
    try:
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    plain = [getattr(address, "ipv4_mapped", None) or address for address in addresses]
    return all(address.is_loopback or address.is_unspecified for address in plain)


def http_client(url: str, timeout: float) -> httpx.Client:
    # No connection is kept, because forked processes would share it and read one another's replies.
    limits = httpx.Limits(max_keepalive_connections=0)
    # A transport of its own turns the proxy variables off, and unlike `trust_env` keeps SSL_CERT_FILE.
    transport = httpx.HTTPTransport(limits=limits) if is_loopback(httpx.URL(url).host) else None
    return httpx.Client(base_url=url, timeout=timeout, transport=transport, limits=limits)
