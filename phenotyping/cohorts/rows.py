"""The table rows of a cohort or a search, each with its chart's answers and matching snippets."""

from collections.abc import Sequence
from typing import NamedTuple

from annotations.blinding import record_reveal
from annotations.phenotypes.models import Phenotype
from chartreview.notes.search.hits import Snippet, find_snippets
from chartreview.notes.search.parser import SearchQuery
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_chart_listing
from phenotyping.classifiers.queries import get_external_ids_by_chart
from phenotyping.cohorts.answers import ResolvedAnswer, get_answered_chart_ids, resolve_answers


class CohortRow(NamedTuple):
    """`chart_id` and `patient_id` are the external ids, and `pk` is the chart's primary key."""

    pk: int
    chart_id: str
    patient_id: str
    answers: list[tuple[Phenotype, ResolvedAnswer]]
    snippets: list[Snippet]


def load_cohort_rows(
    actor: Actor, chart_ids: Sequence[int], phenotypes: Sequence[Phenotype] = (), query: SearchQuery | None = None
) -> list[CohortRow]:
    """Return a row for each of `chart_ids`, and audit the access. `actor` must not be blinded to any of them."""
    external_ids = get_external_ids_by_chart(chart_ids)
    answers = resolve_answers(actor.study, chart_ids, phenotypes)
    revealed_ids = get_answered_chart_ids(answers)
    record_reveal(actor, "cohort", revealed_ids)
    record_chart_listing(actor, set(chart_ids) - revealed_ids)
    snippets = find_snippets(actor, query, chart_ids) if query else {}
    rows = []
    for chart_id in chart_ids:
        chart_answers = [(phenotype, answers[chart_id, phenotype.pk]) for phenotype in phenotypes]
        rows.append(CohortRow(chart_id, *external_ids[chart_id], chart_answers, snippets.get(chart_id, [])))
    return rows
