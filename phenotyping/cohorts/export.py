"""The export of a cohort, with a row for each chart and phenotype that names the source of its answer."""

from collections.abc import Iterator, Sequence
from itertools import batched

from django.http import StreamingHttpResponse

from annotations.blinding import READER_ROLES
from annotations.phenotypes.models import Phenotype
from chartreview.lib.tabular.formats import build_table_response, serialize_table
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from phenotyping.cohorts.models import Cohort
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.visible_cohort import VisibleCohort

CHART_COLUMNS = ["chart_id", "patient_id"]
# Each is an attribute of `ResolvedAnswer`.
ANSWER_COLUMNS = [
    "present",
    "decided_by",
    "source",
    "person",
    "probability",
    "model_version",
    "validated",
    "threshold",
    "model_outdated",
    "review_decision",
    "reviewer",
]
PROVENANCE_COLUMNS = ["definition_version", "filled_definition_version", "filled_model_version", "filled_threshold"]
PHENOTYPE_COLUMNS = ["phenotype", *ANSWER_COLUMNS, *PROVENANCE_COLUMNS]
EXPORT_COLUMNS = [*CHART_COLUMNS, *PHENOTYPE_COLUMNS, "filled_at", "cohort_outdated"]
CHARTS_PER_QUERY = 2000


def export_cohort_rows(actor: Actor, cohort: Cohort) -> Iterator[Sequence[object]]:
    """Return rows in the order of `EXPORT_COLUMNS`. The export is audited at once, even if no row is read."""
    actor.require_role(*READER_ROLES)
    record_event(actor, "cohort.exported", cohort=cohort.pk)
    return _generate_rows(VisibleCohort(actor, cohort))


def build_cohort_download(
    actor: Actor, cohort: Cohort, format: str, *, for_script: bool = False
) -> StreamingHttpResponse:
    chunks = serialize_table(EXPORT_COLUMNS, export_cohort_rows(actor, cohort), format)
    return build_table_response(f"cohort-{cohort.pk}", chunks, format, for_script=for_script)


def _generate_rows(visible_cohort: VisibleCohort) -> Iterator[Sequence[object]]:
    phenotypes = visible_cohort.phenotypes
    provenance_cells = {phenotype.pk: _get_provenance_cells(visible_cohort, phenotype) for phenotype in phenotypes}
    cohort_cells = (visible_cohort.cohort.filled_at, bool(visible_cohort.changes))
    for chart_ids in batched(visible_cohort.get_chart_ids(), CHARTS_PER_QUERY):
        for row in load_cohort_rows(visible_cohort.actor, chart_ids, phenotypes):
            chart_cells = (row.chart_id, row.patient_id)
            if not phenotypes:  # A study without phenotypes still exports its charts.
                yield *chart_cells, *[None] * len(PHENOTYPE_COLUMNS), *cohort_cells
            for phenotype, answer in row.answers:
                answer_cells = (getattr(answer, column) for column in ANSWER_COLUMNS)
                yield *chart_cells, phenotype.name, *answer_cells, *provenance_cells[phenotype.pk], *cohort_cells


def _get_provenance_cells(visible_cohort: VisibleCohort, phenotype: Phenotype) -> list[object]:
    current_version = phenotype.current_definition.version
    state = visible_cohort.filled_states.get(phenotype.pk)
    if state is None:
        return [current_version, None, None, None]
    return [current_version, state.definition_version, state.model_version, state.threshold]
