"""Stores imported answers as ratings. Two that agree settle a label, as they would in a round."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import batched

from annotations.blinding import build_revealed_chart_filter, get_reveals
from annotations.importing.cells import AnswerCell
from annotations.importing.outcomes import AnswerOutcome
from annotations.importing.repeats import record_repeats
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import list_phenotypes
from annotations.phenotypes.scales import ScaleOption
from annotations.rating.consensus import MIN_IMPORTED_RATING_COUNT, settle_questions
from annotations.rating.models import Rating, Submission
from annotations.rating.queries import get_counted_ratings
from annotations.rating.submissions import NewSubmission, store_submissions
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Chart, Import
from chartreview.studies.access import Actor
from chartreview.studies.actions import get_or_create_rater_account
from chartreview.studies.models import Study, User

CHART_BATCH_SIZE = 500

type RaterAnswers = dict[int, dict[int, ScaleOption]]
"""One rater's answers by chart id, then by phenotype id."""
type RaterRatings = dict[int, dict[int, Rating]]
"""One rater's stored ratings by chart id, then by phenotype id."""


def store_imported_ratings(
    actor: Actor, source: Import, cells_by_phenotype: dict[Phenotype, list[AnswerCell]], rater: str
) -> Counter[AnswerOutcome]:
    """Store the cells as ratings, settle the questions that they change, and count the outcomes.

    If `rater` is set, cells that name another rater are skipped. A rater need not be a member, and gains no access.
    """
    answers_by_user, skipped_count = _group_answers(actor, cells_by_phenotype, rater)
    outcome_counts = Counter({AnswerOutcome.OTHER_RATER: skipped_count})
    changed_phenotype_ids: dict[int, set[int]] = defaultdict(set)
    for user, answers in answers_by_user.items():
        for batch in batched(answers.items(), CHART_BATCH_SIZE):
            batch_answers = dict(batch)
            new_submissions = _store_batch(source, user, batch_answers)
            ratings = [rating for new_submission in new_submissions for rating in new_submission.ratings]
            outcome_counts.update(AnswerOutcome.ADDED if rating.first else AnswerOutcome.CHANGED for rating in ratings)
            outcome_counts[AnswerOutcome.UNCHANGED] += sum(map(len, batch_answers.values())) - len(ratings)
            for new_submission in new_submissions:
                changed_phenotype_ids[new_submission.submission.chart_id] |= new_submission.changed_phenotype_ids
    _settle_changed_questions(source.study, list(cells_by_phenotype), changed_phenotype_ids)
    return outcome_counts


def describe_single_ratings(cells_by_name: Mapping[str, list[AnswerCell]]) -> list[str]:
    """Return a sentence on the charts that the file's ratings are too few to settle. It discloses no stored rating."""
    chart_ids: set[int] = set()
    settled_chart_ids: set[int] = set()
    for cells in cells_by_name.values():
        ratings = {(cell.chart_id, cell.rater.casefold()) for cell in cells if cell.rater}
        rating_counts = Counter(chart_id for chart_id, _ in ratings)
        chart_ids.update(cell.chart_id for cell in cells)
        settled_chart_ids.update(cell.chart_id for cell in cells if not cell.rater)
        settled_chart_ids.update(key for key, count in rating_counts.items() if count >= MIN_IMPORTED_RATING_COUNT)
    count = len(chart_ids - settled_chart_ids)
    if not count:
        return []
    return [
        f"{count:,} of {format_count(len(chart_ids), 'chart')} {'remains' if count == 1 else 'remain'} unlabelled "
        "by this file, which has one rating for each. A label needs two ratings that agree."
    ]


def _group_answers(
    actor: Actor, cells_by_phenotype: dict[Phenotype, list[AnswerCell]], rater: str
) -> tuple[dict[User, RaterAnswers], int]:
    """Return the answers by user, and the number of cells that name a rater other than `rater`."""

    @cache
    def get_user(name: str) -> User:
        return get_or_create_rater_account(actor=actor, name=name)

    answers_by_user: dict[User, RaterAnswers] = defaultdict(lambda: defaultdict(dict))
    skipped_count = 0
    for phenotype, cells in cells_by_phenotype.items():
        scale = phenotype.current_definition.scale
        for cell in cells:
            if rater and cell.rater and cell.rater.casefold() != rater.casefold():
                skipped_count += 1
                continue
            option = cell.parse_answer(phenotype.name, scale)
            try:
                user = get_user(rater or cell.rater)
            except UserError as error:
                if rater:
                    raise
                raise cell.row.build_error(f"the rater is not valid. {error}".removesuffix(".")) from None
            chart_answers = answers_by_user[user][cell.chart_id]
            first_option = chart_answers.setdefault(phenotype.pk, option)
            if option != first_option:
                raise cell.row.build_error(f"an earlier row gives this chart another answer for “{phenotype}”")
    return answers_by_user, skipped_count


def _store_batch(source: Import, user: User, answers: RaterAnswers) -> list[NewSubmission]:
    """Store and return a submission for each chart on which `answers` add or replace a rating of `user`."""
    stored_ratings = _get_stored_ratings(source.study, user, list(answers))
    record_repeats(source, "rating", _list_repeated_rating_ids(answers, stored_ratings))
    charts = Chart.objects.filter(pk__in=ValueList(answers))
    last_note_ids = dict(charts.values_list("pk", "last_note_id"))
    revealed_charts = charts.filter(build_revealed_chart_filter(get_reveals(user), "pk"))
    revealed_ids = set(revealed_charts.values_list("pk", flat=True))
    definition_ids = {phenotype.pk: phenotype.current_definition.pk for phenotype in list_phenotypes(source.study)}

    new_submissions = []
    for chart_id, chart_answers in answers.items():
        ratings = [
            Rating(phenotype_id=phenotype_id, definition_id=definition_ids[phenotype_id], answer=answer, side=side)
            for phenotype_id, (answer, side) in chart_answers.items()
            if _should_store(answer, stored_ratings[chart_id].get(phenotype_id))
        ]
        if ratings:
            submission = Submission(
                chart_id=chart_id,
                rater=user,
                imported=source,
                is_counted=True,
                assisted=chart_id in revealed_ids,
                last_note_id=last_note_ids[chart_id],
            )
            new_submissions.append(NewSubmission(submission, ratings, stored_ratings[chart_id]))
    store_submissions(new_submissions)
    return new_submissions


def _get_stored_ratings(study: Study, user: User, chart_ids: list[int]) -> RaterRatings:
    ratings = get_counted_ratings(study).filter(
        submission__chart__in=ValueList(chart_ids), submission__rater=user, current=True
    )
    stored_ratings: RaterRatings = defaultdict(dict)
    for rating in ratings.select_related("submission"):
        stored_ratings[rating.submission.chart_id][rating.phenotype_id] = rating
    return stored_ratings


def _list_repeated_rating_ids(answers: RaterAnswers, stored_ratings: RaterRatings) -> list[int]:
    """Return the ids of the ratings that an earlier import stored and that `answers` repeat."""
    rating_ids = []
    for chart_id, chart_answers in answers.items():
        for phenotype_id, option in chart_answers.items():
            rating = stored_ratings[chart_id].get(phenotype_id)
            if rating and rating.answer == option.answer and rating.submission.imported_id:
                rating_ids.append(rating.pk)
    return rating_ids


def _should_store(answer: str, stored_rating: Rating | None) -> bool:
    """An import may replace an imported rating. Only the rater can amend one that they submitted in a round."""
    if stored_rating is None:
        return True
    return stored_rating.answer != answer and stored_rating.submission.round_id is None


def _settle_changed_questions(
    study: Study, phenotypes: list[Phenotype], changed_phenotype_ids: dict[int, set[int]]
) -> None:
    """Settle together the charts that changed for the same phenotypes. `changed_phenotype_ids` is by chart id."""
    chart_ids_by_change = defaultdict(list)
    for chart_id, phenotype_ids in sorted(changed_phenotype_ids.items()):
        chart_ids_by_change[frozenset(phenotype_ids)].append(chart_id)
    for changed_ids, chart_ids in chart_ids_by_change.items():
        changed_phenotypes = [phenotype for phenotype in phenotypes if phenotype.pk in changed_ids]
        for batch in batched(chart_ids, CHART_BATCH_SIZE):
            settle_questions(study, batch, changed_phenotypes)
