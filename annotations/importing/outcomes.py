"""What an import did with each answer, and the sentences that report it."""

from collections import Counter
from enum import Enum

from chartreview.lib.formatting import format_count


class AnswerOutcome(Enum):
    """Each value is the report's sentence, in the order of the report."""

    ADDED = "Added {answers} for {phenotypes}."
    CHANGED = "Changed {answers}. The earlier answers are kept."
    UNCHANGED = "Already in the study: {answers}."
    UNSURE = "Left unlabelled for being unsure: {answers}."
    CONFLICTING = "Left to a senior, because the file says both yes and no: {answers}."
    OTHER_RATER = "Left out for naming another rater: {answers}."


def format_outcomes(outcome_counts: Counter[AnswerOutcome], noun: str, phenotype_count: int) -> list[str]:
    """Return a sentence for `ADDED` and for each other outcome that occurred. `noun` is "label" or "rating"."""
    phenotypes = format_count(phenotype_count, "phenotype")
    return [
        outcome.value.format(answers=format_count(outcome_counts[outcome], noun), phenotypes=phenotypes)
        for outcome in AnswerOutcome
        if outcome_counts[outcome] or outcome is AnswerOutcome.ADDED
    ]
