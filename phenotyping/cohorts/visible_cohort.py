"""A saved cohort as one actor may see it, with its provenance and the progress of its review."""

from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotations.blinding import build_unblinded_filter, is_blinded
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import list_phenotypes
from chartreview.notes.search.parser import SearchQuery
from chartreview.studies.access import Actor
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.models import Cohort, CohortChart
from phenotyping.cohorts.provenance import PhenotypeState, capture_states, describe_changes, deserialize_states
from phenotyping.cohorts.queries import get_effective_reviews, get_non_review_labels
from phenotyping.cohorts.selection import CohortSize


class ReviewProgress(NamedTuple):
    """The numbers of charts by their label or review."""

    present: int
    absent: int
    undecided: int

    @property
    def decided(self) -> int:
        return self.present + self.absent


class VisibleCohort:
    """Every list and count excludes the charts to which `actor` is blinded."""

    def __init__(self, actor: Actor, cohort: Cohort) -> None:
        self.actor = actor
        self.cohort = cohort
        self.criteria = CohortCriteria.from_json(cohort.criteria)

    @cached_property
    def phenotypes(self) -> list[Phenotype]:
        """The phenotypes to review: those in the criteria, or all if the criteria name none."""
        return self._criteria_phenotypes or list_phenotypes(self.actor.study)

    @property
    def description(self) -> list[str]:
        return self.criteria.describe(self.actor.study)

    @cached_property
    def search_query(self) -> SearchQuery | None:
        """The search whose hits are marked. It is None if the stored search is no longer valid."""
        return None if self.criteria.search_error else self.criteria.parse_search()

    @cached_property
    def cohort_charts(self) -> QuerySet[CohortChart]:
        cohort_charts = self.cohort.cohort_charts.order_by("rank")
        return cohort_charts.filter(build_unblinded_filter(self.actor)) if is_blinded(self.actor) else cohort_charts

    @cached_property
    def chart_count(self) -> int:
        """Many times faster than `size`, which also counts patients."""
        return self.cohort_charts.count()

    @cached_property
    def size(self) -> CohortSize:
        patient_count = self.cohort_charts.aggregate(count=Count("chart__patient", distinct=True))["count"]
        return CohortSize(charts=self.chart_count, patients=patient_count)

    @cached_property
    def filled_states(self) -> dict[int, PhenotypeState]:
        """By phenotype id, the definition, model and threshold that selected the charts."""
        return deserialize_states(self.cohort.phenotype_states)

    @property
    def filled_phenotypes(self) -> list[tuple[Phenotype, PhenotypeState]]:
        return [(phenotype, self.filled_states[phenotype.pk]) for phenotype in self._criteria_phenotypes]

    @cached_property
    def changes(self) -> list[str]:
        """A sentence for each definition, model, threshold or search that selected the charts and has since changed."""
        current_states = capture_states(self.criteria, self._criteria_phenotypes, self._models)
        sentences: list[str] = []
        for phenotype, state in self.filled_phenotypes:
            sentences += describe_changes(phenotype.name, state, current_states[phenotype.pk])
        if error := self.criteria.search_error:
            sentences.append(f"An earlier release ran this cohort’s search and ignored part of it. {error}")
        elif self.cohort.search_outdated:
            sentences.append("An earlier release ran this cohort’s search, and could miss or confuse non-Latin words.")
        return sentences

    @property
    def outdated_models(self) -> list[TrainedModel]:
        """The active models of `phenotypes` that were trained for an earlier meaning."""
        return [model for model in self._models.values() if model.is_outdated]

    def get_phenotype(self, phenotype_id: int | None) -> Phenotype | None:
        """Return the one of `phenotypes` with `phenotype_id`, or else the first in the criteria, or else None."""
        default = self.phenotypes[0] if self.criteria.phenotypes else None
        return next((phenotype for phenotype in self.phenotypes if phenotype.pk == phenotype_id), default)

    def get_chart_ids(self) -> QuerySet[Any, int]:
        return self.cohort_charts.values_list("chart", flat=True)

    def get_progress(self, phenotype: Phenotype) -> ReviewProgress:
        is_in_cohort = Exists(self.cohort_charts.filter(chart=OuterRef("chart")))
        answers: dict[int, bool] = {}
        for decisions in self._list_decisions(phenotype):
            answers.update(decisions.filter(is_in_cohort).values_list("chart", "positive"))
        present_count = sum(answers.values())
        return ReviewProgress(present_count, len(answers) - present_count, self.chart_count - len(answers))

    def find_next_undecided_chart(self, phenotype: Phenotype, after: int | None = None) -> int | None:
        """Return the id of the next chart after the chart `after` that has no decision, wrapping around at the end."""
        exclusions = (~Q(chart__in=decisions.values("chart")) for decisions in self._list_decisions(phenotype))
        undecided_ids = self.get_chart_ids().filter(*exclusions)
        next_id = undecided_ids.filter(rank__gt=self._get_rank(after)).first() if after else None
        return next_id or undecided_ids.first()

    def get_neighbours(self, chart_id: int) -> tuple[int | None, int | None]:
        """Return the ids of the previous and the next chart."""
        rank = self._get_rank(chart_id)
        return self.get_chart_ids().filter(rank__lt=rank).last(), self.get_chart_ids().filter(rank__gt=rank).first()

    @cached_property
    def _criteria_phenotypes(self) -> list[Phenotype]:
        return self.criteria.list_phenotypes(self.actor.study)

    @cached_property
    def _models(self) -> dict[int, TrainedModel]:
        # `get_active_models` would omit the model of a retired phenotype.
        models = get_ready_models(self.actor.study).filter(active=True, ranks_only=False, phenotype__in=self.phenotypes)
        return {model.phenotype_id: model for model in models.order_by("phenotype__position")}

    def _get_rank(self, chart_id: int) -> int:
        """Return -1 for a chart outside the cohort, which then precedes all of its charts."""
        ranks = self.cohort.cohort_charts.filter(chart=chart_id).values_list("rank", flat=True)
        return next(iter(ranks), -1)

    def _list_decisions(self, phenotype: Phenotype) -> list[QuerySet[Any]]:
        """Return the reviews and then the labels, which outrank them."""
        study = self.actor.study
        return [
            get_effective_reviews(study).filter(phenotype=phenotype),
            get_non_review_labels(study).filter(phenotype=phenotype),
        ]
