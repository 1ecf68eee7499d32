"""The signal that tells higher layers when a study's structured data changes."""

from django.dispatch import Signal

records_changed = Signal()
"""Sent with `actor`, inside the transaction that changes the data."""
