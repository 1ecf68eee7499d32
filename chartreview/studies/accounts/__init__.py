"""User accounts and authentication: passwords, sessions, API tokens, links, TOTP and OpenID Connect."""
