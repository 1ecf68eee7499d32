"""The query for the charts that meet cohort criteria, without those to which the actor is blinded."""

from datetime import UTC, datetime, time
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any, NamedTuple

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery

from annotations.blinding import READER_ROLES, get_unblinded_charts
from annotations.phenotypes.queries import check_not_retired
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from chartreview.notes.queries import get_published_notes
from chartreview.notes.search.attributes import filter_by_attribute
from chartreview.notes.search.queries import build_pk_filter, search_charts
from chartreview.studies.access import Actor
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import build_flagged_condition, get_active_models
from phenotyping.cohorts.criteria import CohortCriteria, MatchMode, PhenotypeCondition, PhenotypeStatus
from phenotyping.cohorts.provenance import PhenotypeState, capture_states
from phenotyping.cohorts.queries import get_effective_reviews, get_non_review_labels


class CohortSize(NamedTuple):
    charts: int
    patients: int


class ChartSelection:
    """The charts that meet `criteria` now. Raises UserError if the criteria name a retired phenotype."""

    def __init__(self, actor: Actor, criteria: CohortCriteria) -> None:
        actor.require_role(*READER_ROLES)
        self.actor = actor
        self.criteria = criteria
        self.phenotypes = criteria.list_phenotypes(actor.study)
        for phenotype in self.phenotypes:
            check_not_retired(phenotype)
        active_models = get_active_models(actor.study).filter(phenotype__in=self.phenotypes)
        self._active_models = {model.phenotype_id: model for model in active_models}
        # A model that only ranks may order the charts, but it selects none.
        self._models = {pk: model for pk, model in self._active_models.items() if not model.ranks_only}

    @cached_property
    def charts(self) -> QuerySet[Chart]:
        combine = or_ if self.criteria.match == MatchMode.ANY else and_
        phenotype_filter = reduce(combine, map(self._build_phenotype_filter, self.criteria.phenotypes), Q())
        charts = get_unblinded_charts(self.actor, many=True).filter(phenotype_filter, self._build_note_filter())
        search_query = self.criteria.parse_search()
        return charts.filter(search_charts(self.actor, search_query)) if search_query else charts

    @cached_property
    def size(self) -> CohortSize:
        return CohortSize(**self.charts.aggregate(charts=Count("pk"), patients=Count("patient", distinct=True)))

    @property
    def phenotype_states(self) -> dict[int, PhenotypeState]:
        return capture_states(self.criteria, self.phenotypes, self._models)

    def get_chart_ids(self) -> QuerySet[Any, int]:
        """Return the ids by descending probability of the first phenotype, or in order of import if it has no model."""
        model = self._active_models.get(self.phenotypes[0].pk) if self.phenotypes else None
        if model is None:
            return self.charts.order_by("pk").values_list("pk", flat=True)
        probability = Subquery(model.predictions.filter(chart=OuterRef("pk")).values("probability"))
        charts = self.charts.alias(probability=probability).order_by(F("probability").desc(nulls_last=True), "pk")
        return charts.values_list("pk", flat=True)

    def _build_phenotype_filter(self, condition: PhenotypeCondition) -> Q:
        labels = get_non_review_labels(self.actor.study).filter(phenotype=condition.phenotype_id)
        reviews = get_effective_reviews(self.actor.study).filter(phenotype=condition.phenotype_id)
        status = PhenotypeStatus(condition.status)
        match status:
            case PhenotypeStatus.PRESENT | PhenotypeStatus.ABSENT:
                # A label outranks a review, and a review outranks the model.
                positive = status == PhenotypeStatus.PRESENT
                without_label = _build_chart_filter(reviews.filter(positive=positive))
                if model := self._models.get(condition.phenotype_id):
                    without_label |= _build_flag_filter(model, flagged=positive) & ~_build_chart_filter(reviews)
                by_label = _build_chart_filter(labels.filter(positive=positive))
                return by_label | (without_label & ~_build_chart_filter(labels))
            case PhenotypeStatus.FLAGGED | PhenotypeStatus.UNFLAGGED:
                return _build_flag_filter(self._require_model(condition), flagged=status == PhenotypeStatus.FLAGGED)
            case PhenotypeStatus.PROBABILITY:
                bounds = (condition.min_probability, condition.max_probability)
                return _build_chart_filter(self._require_model(condition).predictions.filter(probability__range=bounds))
            case PhenotypeStatus.LABELLED_PRESENT | PhenotypeStatus.LABELLED_ABSENT:
                return _build_chart_filter(labels.filter(positive=status == PhenotypeStatus.LABELLED_PRESENT))
            case PhenotypeStatus.UNLABELLED:
                return ~_build_chart_filter(labels)
            case PhenotypeStatus.CONFIRMED | PhenotypeStatus.REJECTED:
                return _build_chart_filter(reviews.filter(positive=status == PhenotypeStatus.CONFIRMED))
            case PhenotypeStatus.UNREVIEWED:
                return ~_build_chart_filter(reviews)

    def _require_model(self, condition: PhenotypeCondition) -> TrainedModel:
        if model := self._models.get(condition.phenotype_id):
            return model
        name = next(phenotype.name for phenotype in self.phenotypes if phenotype.pk == condition.phenotype_id)
        if condition.phenotype_id in self._active_models:
            raise UserError(f"The model of {name} is unvalidated, so nothing is flagged. Ask for its labels instead.")
        raise UserError(f"{name} has no model yet, so nothing is flagged. Ask for its labels instead.")

    def _build_note_filter(self) -> Q:
        criteria = self.criteria
        if not (criteria.note_type or criteria.since or criteria.until or criteria.attributes):
            return Q()
        notes = get_published_notes(self.actor.study)
        if criteria.note_type:
            notes = notes.filter(note_type=criteria.note_type)
        if criteria.since:
            notes = notes.filter(written_at__gte=datetime.combine(criteria.since, time.min, UTC))
        if criteria.until:
            notes = notes.filter(written_at__lte=datetime.combine(criteria.until, time.max, UTC))
        for condition in criteria.attributes:
            notes = filter_by_attribute(self.actor.study, notes, condition.name, condition.comparison, condition.value)
        # The ids are loaded once, so that the count and the list do not both scan the notes.
        return build_pk_filter(set(notes.values_list("chart", flat=True)))


def _build_flag_filter(model: TrainedModel, *, flagged: bool) -> Q:
    """Select the scored charts that `model` flags, or those that it does not flag."""
    is_flagged = build_flagged_condition(model.threshold)
    return _build_chart_filter(model.predictions.filter(is_flagged if flagged else ~is_flagged))


def _build_chart_filter(rows: QuerySet[Any]) -> Q:
    """Select the charts to which any of `rows` belongs."""
    return Q(pk__in=rows.values("chart"))
