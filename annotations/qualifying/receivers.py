"""Judges the candidates of a qualifying round as its ratings arrive."""

from typing import Any

from django.dispatch import receiver

from annotations.qualifying.actions import judge_candidates
from annotations.rating.signals import worksheet_submitted
from annotations.rounds.models import Round
from chartreview.studies.access import Actor


@receiver(worksheet_submitted)
def judge_after_submission(actor: Actor, round: Round, **_: Any) -> None:
    if round.is_qualifying:
        judge_candidates(actor, round)
