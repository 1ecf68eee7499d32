"""The page that estimates the precision and cost of a sample size."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.evaluation.forms import SampleSizeForm


@require_study_role(Role.ADMIN)
def plan_sample_size(request: HttpRequest, actor: Actor) -> HttpResponse:
    defaults = {name: field.initial for name, field in SampleSizeForm.base_fields.items()}
    form = SampleSizeForm(request.GET or defaults)
    plan = form.build_plan() if form.is_valid() else None
    return render(request, "phenotyping/evaluation/planner.html", {"form": form, "plan": plan})
