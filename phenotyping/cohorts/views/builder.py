"""The cohort builder, and its live preview."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, is_blinded
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, parse_whole_number
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from phenotyping.classifiers.forms import PredictionFilterForm
from phenotyping.cohorts.actions.cohorts import can_edit_cohort, save_cohort
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeCondition, PhenotypeStatus
from phenotyping.cohorts.forms import CriteriaForm
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.saved_searches import load_search
from phenotyping.cohorts.selection import ChartSelection

PREVIEW_ROW_COUNT = 10


@require_study_role(*READER_ROLES)
def edit_cohort(request: HttpRequest, actor: Actor, cohort_id: int | None = None) -> HttpResponse:
    """Create or edit a cohort. For a cohort that the actor may not edit, the form creates a copy."""
    if cohort_id is None:
        cohort = None
        initial_criteria = _get_initial_criteria(request, actor)
        name = _suggest_name(actor, initial_criteria)
    else:
        original = get_object_or_404(actor.study.cohorts, pk=cohort_id)
        cohort = original if can_edit_cohort(actor, original) else None
        initial_criteria = CohortCriteria.from_json(original.criteria)
        name = cohort.name if cohort else ""
    form = CriteriaForm(actor.study, request.POST or None, initial_criteria, name)
    if form.is_bound:
        with catch_user_errors(form):
            criteria = form.get_criteria()
            saved_cohort = save_cohort(actor=actor, criteria=criteria, name=form.cleaned_data["name"], cohort=cohort)
            return redirect("cohort", actor.study.pk, saved_cohort.pk)
    context = {"form": form, "cohort": cohort, "blinded": is_blinded(actor)}
    return render(request, "phenotyping/cohorts/builder.html", context)


@require_study_role(*READER_ROLES)
@require_POST
def preview_cohort(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Return the fragment with the size and the first charts for the criteria in the builder's form."""
    context: dict[str, Any]
    try:
        criteria = CriteriaForm(actor.study, request.POST, CohortCriteria()).get_criteria()
        selection = ChartSelection(actor, criteria)
        # In order of import, because the ranked order would show only the clearest cases.
        chart_ids = list(selection.get_chart_ids().order_by("pk")[:PREVIEW_ROW_COUNT])
        rows = load_cohort_rows(actor, chart_ids, selection.phenotypes, criteria.parse_search())
        context = {"size": selection.size, "rows": rows}
    except UserError as error:
        context = {"error": str(error)}
    return render(request, "phenotyping/cohorts/preview.html", context)


def _get_initial_criteria(request: HttpRequest, actor: Actor) -> CohortCriteria:
    """Return the criteria of the search or the filtered chart list that linked to the builder."""
    phenotype = actor.study.phenotypes.filter(pk=parse_whole_number(request.GET.get("phenotype")) or 0).first()
    conditions = _convert_list_filters(phenotype.pk, PredictionFilterForm(request.GET)) if phenotype else ()
    return CohortCriteria(conditions, search=load_search(request, actor))


def _convert_list_filters(phenotype_id: int, form: PredictionFilterForm) -> tuple[PhenotypeCondition, ...]:
    """Return conditions that select the charts which the list shows, or the flagged charts if it has no filter."""
    filters = form.get_applied_filters()
    conditions = []
    if "show" in filters:
        conditions.append(PhenotypeCondition(phenotype_id, PhenotypeStatus(filters["show"]).value))
    if "low" in filters or "high" in filters:
        bounds = form.get_probability_range()
        conditions.append(PhenotypeCondition(phenotype_id, PhenotypeStatus.PROBABILITY.value, *bounds))
    return tuple(conditions) or (PhenotypeCondition(phenotype_id),)


def _suggest_name(actor: Actor, criteria: CohortCriteria) -> str:
    """Return the name of the phenotype whose flagged charts `criteria` select, unless a cohort has that name."""
    phenotype_ids = [
        condition.phenotype_id for condition in criteria.phenotypes if condition.status == PhenotypeStatus.FLAGGED
    ]
    phenotype = actor.study.phenotypes.filter(pk__in=phenotype_ids).first()
    if phenotype is None or actor.study.cohorts.filter(name__iexact=phenotype.name).exists():
        return ""
    return phenotype.name
