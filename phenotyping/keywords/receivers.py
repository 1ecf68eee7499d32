"""Invalidation of the cached term counts."""

from typing import Any

from django.dispatch import receiver

from chartreview.notes.signals import notes_removing
from chartreview.studies.access import Actor


@receiver(notes_removing)
def delete_term_counts(actor: Actor, **_: Any) -> None:
    actor.study.term_counts.all().delete()
