"""The signals by which evaluation notifies the features above it."""

from django.dispatch import Signal

global_explanations_stored = Signal()
"""Sent with `job` and `models` in the job's last transaction, once each of `models` has a global explanation."""
