"""Applying stored models to charts and to posted text."""
