"""Signals that tell higher layers when a study's notes change."""

from django.dispatch import Signal

notes_added = Signal()
"""Sent with `actor`, inside the transaction that publishes an import's notes."""

notes_removing = Signal()
"""Sent with `actor` and the queryset `notes`, inside the transaction and before those published notes are deleted."""
