"""The signal that tells higher features about a submitted worksheet."""

from django.dispatch import Signal

worksheet_submitted = Signal()
"""Sent under the study's lock with `actor` and `round`, after a first rating or an amendment is stored."""
