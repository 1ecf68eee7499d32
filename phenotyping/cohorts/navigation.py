"""Moving through the charts of a cohort or a search on the chart page."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from annotations.blinding import build_unblinded_filter, record_reveal
from annotations.phenotypes.models import Phenotype
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.search.parser import SearchQuery
from chartreview.studies.access import Actor
from phenotyping.cohorts.answers import ResolvedAnswer, get_answered_chart_ids, resolve_answers
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.models import Review
from phenotyping.cohorts.saved_searches import load_search
from phenotyping.cohorts.selection import ChartSelection
from phenotyping.cohorts.visible_cohort import ReviewProgress, VisibleCohort


class ReviewPanel(NamedTuple):
    """What the chart page shows beside the buttons that confirm and reject a phenotype."""

    navigation: CohortNavigation
    answer: ResolvedAnswer
    progress: ReviewProgress
    undoable_review: Review | None
    """The actor's previous decision, usually on the previous chart."""
    current_review: Review | None
    """The chart's current review, even if it is a withdrawal."""

    @property
    def overruled_review(self) -> Review | None:
        """Another reviewer's opposite decision that the current review replaced."""
        current = self.current_review
        if current is None or current.replaces is None or self.answer.review is None:
            return None
        replaced = current.replaces
        is_opposed = replaced.reviewer_id != current.reviewer_id and replaced.positive != current.positive
        return replaced if is_opposed and replaced.is_effective else None


@dataclass
class CohortNavigation:
    visible_cohort: VisibleCohort
    phenotype: Phenotype | None
    """The phenotype under review."""

    @property
    def query_string(self) -> str:
        return urlencode({"cohort": self.visible_cohort.cohort.pk, **self._phenotype_parameter})

    @property
    def search_query(self) -> SearchQuery | None:
        return self.visible_cohort.search_query

    @property
    def list_url(self) -> str:
        cohort = self.visible_cohort.cohort
        return reverse("cohort", args=[cohort.study_id, cohort.pk], query=self._phenotype_parameter)

    def get_chart_url(self, chart_id: int) -> str:
        return f"{reverse('chart', args=[self.visible_cohort.cohort.study_id, chart_id])}?{self.query_string}"

    def get_neighbours(self, chart_id: int) -> tuple[int | None, int | None]:
        return self.visible_cohort.get_neighbours(chart_id)

    def load_review_panel(self, chart_id: int, last_review_id: int | None) -> ReviewPanel | None:
        """Return None if no phenotype can be reviewed. `last_review_id` is the decision that led to this chart."""
        if self.phenotype is None or self.phenotype.retired:
            return None
        actor = self.visible_cohort.actor
        answers = resolve_answers(actor.study, [chart_id], [self.phenotype])
        record_reveal(actor, "review", get_answered_chart_ids(answers))
        reviews = self.phenotype.reviews.select_related("replaces__reviewer", "replaces__definition")
        return ReviewPanel(
            navigation=self,
            answer=answers[chart_id, self.phenotype.pk],
            progress=self.visible_cohort.get_progress(self.phenotype),
            undoable_review=self.get_undoable_review(last_review_id),
            current_review=reviews.filter(chart=chart_id, current=True).first(),
        )

    def get_undoable_review(self, review_id: int | None) -> Review | None:
        """Return the review with `review_id` if it is the actor's own and still current."""
        if self.phenotype is None or not review_id:
            return None
        actor = self.visible_cohort.actor
        own_reviews = self.phenotype.reviews.filter(build_unblinded_filter(actor), reviewer=actor.user, current=True)
        return own_reviews.select_related("chart").filter(pk=review_id).first()

    @property
    def _phenotype_parameter(self) -> dict[str, int]:
        return {"phenotype": self.phenotype.pk} if self.phenotype else {}


@dataclass
class SearchNavigation:
    selection: ChartSelection
    token: str
    """The key of the search text in the session."""

    @property
    def query_string(self) -> str:
        return urlencode({"search": self.token})

    @property
    def search_query(self) -> SearchQuery | None:
        return self.selection.criteria.parse_search()

    @property
    def list_url(self) -> str:
        return f"{reverse('search', args=[self.selection.actor.study.pk])}?{self.query_string}"

    def get_neighbours(self, chart_id: int) -> tuple[int | None, int | None]:
        chart_ids = self.selection.get_chart_ids()
        return chart_ids.filter(pk__lt=chart_id).last(), chart_ids.filter(pk__gt=chart_id).first()


def get_requested_navigation(request: HttpRequest, actor: Actor) -> CohortNavigation | SearchNavigation | None:
    """Return the navigation for the URL's `cohort` or `search` parameter, if it has one."""
    cohort_id = parse_whole_number(request.GET.get("cohort"))
    return get_cohort_navigation(request, actor, cohort_id) if cohort_id else get_search_navigation(request, actor)


def get_cohort_navigation(request: HttpRequest, actor: Actor, cohort_id: int) -> CohortNavigation:
    visible_cohort = VisibleCohort(actor, get_object_or_404(actor.study.cohorts, pk=cohort_id))
    phenotype = visible_cohort.get_phenotype(parse_whole_number(request.GET.get("phenotype")))
    return CohortNavigation(visible_cohort, phenotype)


def get_search_navigation(request: HttpRequest, actor: Actor) -> SearchNavigation | None:
    text = load_search(request, actor)
    if not text:
        return None
    return SearchNavigation(ChartSelection(actor, CohortCriteria(search=text)), request.GET["search"])
