"""Self-signed TLS certificates."""

import subprocess


def create_localhost_certificate(directory):
    """Write a certificate for localhost and its key to `directory`, and return their paths."""
    certificate = directory / "certificate.pem"
    key = directory / "key.pem"
    command = (
        "openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key
