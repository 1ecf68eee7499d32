"""The hash under which tokens, links, recovery codes and provider identities are stored."""

import hashlib


def hash_key(key: str) -> str:
    """Return the SHA-256 of `key` in hex. A fast hash is safe for a random key, but never for a password."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
