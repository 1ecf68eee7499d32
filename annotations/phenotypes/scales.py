"""Answer scales: the answers that a rater can give, and the side that each counts for."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db import models

from chartreview.lib.exceptions import UserError

MAX_OPTION_COUNT = 9
MAX_OPTION_LENGTH = 40
MAX_SCALE_TEXT_LENGTH = 1000
UNUSABLE_ANSWER = "unusable"
"""The reserved answer that every phenotype gets when a rater flags the whole chart as unusable."""


class AnswerSide(models.TextChoices):
    """Whether an answer counts as present, counts as absent, or sends the question to a senior."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    SENIOR = "senior", "For a senior"


class ScaleOption(NamedTuple):
    answer: str
    side: str


@dataclass(frozen=True)
class AnswerScale:
    options: tuple[ScaleOption, ...]
    """Ordered from most to least certain that the phenotype is present."""

    @classmethod
    def parse(cls, text: str) -> AnswerScale:
        """Parse `text`, which has one `answer = side` option on each line. Raise `UserError` if it is invalid."""
        options = [_parse_option(line) for line in text.splitlines() if line.strip()]
        distinct_answers = {option.answer.casefold() for option in options}
        if len(distinct_answers) < len(options) or len(options) > MAX_OPTION_COUNT:
            raise UserError(f"A scale has up to {MAX_OPTION_COUNT} answers, all different.")
        if not {AnswerSide.POSITIVE, AnswerSide.NEGATIVE} <= {option.side for option in options}:
            raise UserError("A scale needs a positive answer and a negative one.")
        return cls(tuple(options))

    def __str__(self) -> str:
        return "\n".join(f"{answer} = {side}" for answer, side in self.options)

    def list_answers(self, side: AnswerSide) -> list[str]:
        return [option.answer for option in self.options if option.side == side]

    @property
    def side_by_answer(self) -> dict[str, str]:
        return dict(self.options)

    @property
    def default_answer(self) -> str:
        """The answer that the labelling page submits for a question that the rater did not change."""
        return self.list_answers(AnswerSide.NEGATIVE)[-1]

    @property
    def ordinal_answers(self) -> list[str]:
        """The answers that have a rank between present and absent. Those that go to a senior have none."""
        return [option.answer for option in self.options if option.side != AnswerSide.SENIOR]


def _parse_option(line: str) -> ScaleOption:
    answer, _, side = line.rpartition("=")
    answer = answer.strip()
    side = side.strip().lower()
    if side not in AnswerSide or not 0 < len(answer) <= MAX_OPTION_LENGTH or answer.lower() == UNUSABLE_ANSWER:
        raise UserError(f"Write “{line.strip()}” as a short answer, “=”, and positive, negative or senior.")
    return ScaleOption(answer, side)


STANDARD_SCALE = AnswerScale.parse("present = positive\nunsure = senior\nabsent = negative")
# Sharma et al. (2020).
FIVE_POINT_SCALE = AnswerScale.parse(
    "definite = positive\nhighly probable = positive\nprobable = positive\n"
    "uncertain = negative\ndefinitely not = negative"
)
