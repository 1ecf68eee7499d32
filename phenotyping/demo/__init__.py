"""The demo: a temporary installation with a synthetic study and sign-in without a password."""
