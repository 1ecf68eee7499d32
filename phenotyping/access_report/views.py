"""The pages of the access report."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.access_report.forms import PatientLookupForm
from phenotyping.access_report.queries import (
    PatientHistory,
    find_patient_history,
    look_up_access_events,
    summarise_by_user,
)

TEMPLATE_NAME = "phenotyping/access_report/report.html"
EVENTS_PER_PAGE = 100


@require_study_role(Role.ADMIN)
def look_up_patient(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Redirect to the report of a patient. The external id is posted, so that it reaches no log or browser history."""
    form = PatientLookupForm(**get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            history = find_patient_history(actor.study, form.cleaned_data["patient_id"])
            if history.patient:
                return redirect("sightings", actor.study.pk, history.patient.pk)
            return redirect("removed-patient-sightings", actor.study.pk, history.removed_charts.latest("pk").pk)
    return render(request, TEMPLATE_NAME, {"form": form})


@require_study_role(Role.ADMIN)
def show_patient_report(request: HttpRequest, actor: Actor, patient_id: int) -> HttpResponse:
    patient = get_object_or_404(actor.study.patients, pk=patient_id)
    return _render_report(request, actor, find_patient_history(actor.study, patient.external_id))


@require_study_role(Role.ADMIN)
def show_removed_patient_report(request: HttpRequest, actor: Actor, removed_chart_id: int) -> HttpResponse:
    """Show the report of a patient who has no row any more, and is identified by one of their removed charts."""
    patient_digest = get_object_or_404(actor.study.removed_charts, pk=removed_chart_id).patient_digest
    removed_charts = actor.study.removed_charts.filter(patient_digest=patient_digest)
    return _render_report(request, actor, PatientHistory(None, removed_charts))


def _render_report(request: HttpRequest, actor: Actor, history: PatientHistory) -> HttpResponse:
    form = PatientLookupForm()
    try:
        events = look_up_access_events(actor, history)
    except UserError as error:
        return render(request, TEMPLATE_NAME, {"form": form, "error": error})
    page = Paginator(events.order_by("-pk"), EVENTS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"form": form, "history": history, "user_summaries": summarise_by_user(events), "page": page}
    return render(request, TEMPLATE_NAME, context)
