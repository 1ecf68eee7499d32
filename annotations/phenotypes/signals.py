"""Signals that let higher packages take part in deleting, retiring and restoring a phenotype."""

from django.dispatch import Signal

phenotype_references_requested = Signal()
"""Sent with `phenotype`. A receiver returns the names of what refers to it without a foreign key, such as cohorts."""

phenotype_retiring = Signal()
"""Sent under the study's lock with `phenotype`. A receiver raises `ConflictError` if it cannot be retired yet."""

phenotype_restored = Signal()
"""Sent under the study's lock with `actor` and `phenotype`, once the phenotype is no longer retired."""
