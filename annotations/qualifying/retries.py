"""Creates a further qualifying round, enriched with likely cases, for candidates whose kappa was undefined."""

import random
from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import list_phenotypes
from annotations.qualifying.queries import list_retry_candidates
from annotations.rounds.actions import create_round, lock_round
from annotations.rounds.models import Round, RoundPurpose
from annotations.rounds.options import DEFAULT_PASS_KAPPA
from annotations.rounds.queries import get_eligible_charts, suggest_round_name
from annotations.rounds.sampling import ChartSample, list_sampling_frame
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Chart
from chartreview.notes.search.comparisons import parse_comparison_term
from chartreview.notes.search.parser import QueryTerm, SearchQuery, parse_query
from chartreview.notes.search.queries import search_charts
from chartreview.studies.access import Actor
from chartreview.studies.models import Role

RETRY_CHART_COUNT = 20
NAME_SUFFIX = ", attempt"
MAX_BASE_NAME_LENGTH = 85  # leaves room for the suffix and a number


def create_retry_round(*, actor: Actor, round: Round) -> Round:
    """Create a qualifying round with the settings of `round`, in which about half of the charts are likely cases."""
    actor.require_role(Role.ADMIN)
    # The search can take seconds, so it runs before the study's lock is taken.
    keyword_match_ids = _find_keyword_matches(actor)
    with transaction.atomic():
        lock_round(round)
        candidates = list_retry_candidates(round)
        if not candidates:
            raise ConflictError(f"No candidate in {round} is waiting for more charts.")
        eligible_charts = get_eligible_charts(actor.study, RoundPurpose.QUALIFYING).exclude(
            submissions__rater__in=candidates
        )
        if not eligible_charts.exists():
            raise UserError("The candidates have rated every training chart. Import more notes, or admit them.")
        base_name = round.name.partition(NAME_SUFFIX)[0][:MAX_BASE_NAME_LENGTH]
        return create_round(
            actor=actor,
            name=suggest_round_name(actor.study, base_name + NAME_SUFFIX, first_number=2),
            raters=candidates,
            purpose=RoundPurpose.QUALIFYING,
            seed=round.seed,
            keywords=round.keywords,
            senior=round.senior,
            pass_kappa=DEFAULT_PASS_KAPPA if round.pass_kappa is None else round.pass_kappa,
            scope=round.scope,
            sample=ChartSample(chart_ids=_draw_charts(round, eligible_charts, keyword_match_ids)),
        )


def _draw_charts(round: Round, eligible_charts: QuerySet[Chart], keyword_match_ids: set[int]) -> list[int]:
    """Draw half of the charts from positive labels, then from `keyword_match_ids`, and the remainder at random."""
    rng = random.Random(round.seed)
    chart_ids = list_sampling_frame(round.study, eligible_charts, round.scope, None)
    rng.shuffle(chart_ids)
    positive_labels = get_settled_labels(round.study).filter(positive=True, phenotype__retired=False)
    positive_ids = set(positive_labels.values_list("chart", flat=True))
    ranked_ids = sorted(
        chart_ids, key=lambda chart_id: (chart_id not in positive_ids, chart_id not in keyword_match_ids)
    )
    likely_case_ids = ranked_ids[: RETRY_CHART_COUNT // 2]
    other_ids = [chart_id for chart_id in chart_ids if chart_id not in likely_case_ids]
    sampled_ids = [*likely_case_ids, *other_ids][:RETRY_CHART_COUNT]
    rng.shuffle(sampled_ids)
    return sampled_ids


def _find_keyword_matches(actor: Actor) -> set[int]:
    """Return the ids of the training charts that contain a phenotype's name or one of its keywords."""
    terms = _parse_keywords(list_phenotypes(actor.study))
    if not terms:
        return set()
    is_match = search_charts(actor, SearchQuery(required=(tuple(terms),), excluded=()))
    return set(get_eligible_charts(actor.study, RoundPurpose.QUALIFYING).filter(is_match).values_list("pk", flat=True))


def _parse_keywords(phenotypes: Sequence[Phenotype]) -> set[QueryTerm]:
    terms: set[QueryTerm] = set()
    for phenotype in phenotypes:
        for keyword in (phenotype.name, *phenotype.keywords):
            phrase = keyword.replace('"', " ")
            comparison = parse_comparison_term(keyword)
            try:
                terms |= {comparison} if comparison else parse_query(f'"{phrase}"').positive_terms
            except UserError:
                continue  # The search syntax rejects some valid keywords, such as a prefix of two letters.
    return terms
