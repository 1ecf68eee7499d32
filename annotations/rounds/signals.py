"""The signal that lets higher packages take part in deleting a round."""

from django.dispatch import Signal

round_deleting = Signal()
"""Sent under the study's lock with `actor` and `round`, before the round's rows are deleted."""
