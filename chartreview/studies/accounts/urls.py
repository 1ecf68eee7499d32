"""The URLs for signing in and for managing an account."""

from django.contrib.auth.views import LogoutView
from django.urls import path

from chartreview.studies.accounts.views import oidc, passwords, sessions, sign_in, tokens, totp

site_patterns = [
    path("setup/", passwords.create_first_admin, name="setup"),
    path("sign-in/", sign_in.sign_in, name="sign-in"),
    path("sign-in/code/", sign_in.verify_second_factor, name="sign-in-code"),
    path("sign-in/provider/", oidc.start_sign_in, name="provider"),
    path("sign-in/provider/callback/", oidc.handle_callback, name="provider-callback"),
    path("activity/", sessions.report_activity, name="activity"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/", passwords.change_password, name="password"),
    path("two-step/", totp.manage_second_factor, name="second-factor"),
    path("connect/", oidc.confirm_connection, name="connect"),
    path("tokens/", tokens.list_tokens, name="tokens"),
    path("tokens/revoke/", tokens.revoke_token, name="revoke-token"),
    path("invitation/<key>/", passwords.accept_invitation, name="invitation"),
    path("invitation/<key>/provider/", oidc.start_sign_in, name="invitation-provider"),
]
