"""Stores submissions with their ratings, for both worksheets and imports."""

from collections.abc import Sequence
from typing import NamedTuple

from annotations.rating.models import Rating, Submission
from chartreview.lib.db.expressions import ValueList


class NewSubmission(NamedTuple):
    """An unsaved submission and its unsaved ratings."""

    submission: Submission
    ratings: list[Rating]
    previous_ratings: dict[int, Rating]
    """The rater's current ratings of the chart by phenotype id, which `ratings` supersede."""

    @property
    def changed_phenotype_ids(self) -> set[int]:
        """The phenotypes whose answer is new or different. A change of evidence alone does not count."""
        previous_answers = {phenotype_id: rating.answer for phenotype_id, rating in self.previous_ratings.items()}
        return {
            rating.phenotype_id for rating in self.ratings if rating.answer != previous_answers.get(rating.phenotype_id)
        }


def store_submissions(new_submissions: Sequence[NewSubmission]) -> None:
    """Insert `new_submissions`, set `Rating.first`, and clear `Rating.current` on the superseded ratings."""
    Submission.objects.bulk_create(new_submission.submission for new_submission in new_submissions)
    new_ratings = []
    superseded_ids = []
    for submission, ratings, previous_ratings in new_submissions:
        for rating in ratings:
            rating.submission = submission
            rating.first = rating.phenotype_id not in previous_ratings
            new_ratings.append(rating)
            if not rating.first:
                superseded_ids.append(previous_ratings[rating.phenotype_id].pk)
    if superseded_ids:
        Rating.objects.filter(pk__in=ValueList(superseded_ids)).update(current=False)
    Rating.objects.bulk_create(new_ratings)
