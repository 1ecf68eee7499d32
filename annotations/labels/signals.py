"""The signal that tells higher packages about changed labels."""

from django.dispatch import Signal

labels_settled = Signal()
"""Sent under the study's lock with `study` and `charts` (primary keys), after ratings or a senior changed labels."""
