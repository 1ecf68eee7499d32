"""The forms of the Data page that erase a patient or the study."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_chart_listing
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.erasure import actions
from phenotyping.erasure.removal import RemovalSet


@require_study_role(Role.ADMIN)
@require_POST
def erase_patient(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show what erasing the patient would delete, and queue the erasure once that is confirmed."""
    patient = actions.get_patient(actor.study, request.POST.get("patient_id", ""))
    if "confirmed" in request.POST:
        actions.erase_patient(actor=actor, patient=patient)
        return redirect("data", actor.study.pk)
    counts = RemovalSet.for_patient(patient).counts
    record_chart_listing(actor, patient.charts.values_list("pk", flat=True))
    return render(request, "phenotyping/erasure/confirm_patient.html", {"counts": counts, "patient": patient})


@require_study_role(Role.ADMIN)
@require_POST
def erase_study(request: HttpRequest, actor: Actor) -> HttpResponse:
    actions.erase_study(actor=actor, name=request.POST.get("name", ""))
    messages.success(request, f"A worker is erasing {actor.study.name}. It leaves this list when that is done.")
    return redirect("all-studies")
