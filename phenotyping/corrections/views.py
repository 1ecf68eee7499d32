"""The pages that list corrections and their effects, and the requests that create and undo one."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, get_unblinded_charts, is_blinded
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.queries import get_chart_notes
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from chartreview.studies.shortcuts import redirect_back
from phenotyping.classifiers.queries import get_model_or_404
from phenotyping.corrections import actions
from phenotyping.corrections.effects import EFFECT_GROUP_TITLES, CorrectionEffects
from phenotyping.corrections.forms import CorrectionForm
from phenotyping.corrections.queries import (
    count_pending_corrections,
    describe_statuses,
    get_visible_corrections,
    record_corrections_shown,
)
from phenotyping.engine.api import get_capabilities

PAGE_SIZE = 50


@require_study_role(*READER_ROLES)
@require_POST
def create_correction(request: HttpRequest, actor: Actor, chart_id: int) -> HttpResponse:
    """Handle a request from the chart page's script, which displays a JSON error's `detail` beside the note."""
    chart = get_object_or_404(get_unblinded_charts(actor), pk=chart_id)
    form = CorrectionForm(request.POST)
    if not form.is_valid():
        return JsonResponse({"detail": "Choose some words of the note, and a phenotype."}, status=400)
    fields = form.cleaned_data
    note = get_object_or_404(get_chart_notes(chart), pk=fields.pop("note"))
    phenotype = get_object_or_404(actor.study.phenotypes, pk=fields.pop("phenotype"))
    try:
        actions.create_correction(actor=actor, phenotype=phenotype, note=note, **fields)
    except UserError as error:
        return JsonResponse({"detail": str(error)}, status=error.status_code)
    return HttpResponse(status=204)


@require_study_role(*READER_ROLES)
@require_POST
def undo_correction(request: HttpRequest, actor: Actor, correction_id: int) -> HttpResponse:
    """Respond with JSON to the chart page's script, and with a redirect to a form."""
    correction = get_object_or_404(get_visible_corrections(actor), pk=correction_id)
    expects_json = not request.accepts("text/html")
    try:
        restored_corrections = actions.undo_correction(actor=actor, correction=correction)
    except UserError as error:
        if expects_json:
            return JsonResponse({"detail": str(error)}, status=error.status_code)
        raise
    message = "Undone. What it replaced stands again." if restored_corrections else "Undone."
    if expects_json:
        return JsonResponse({"detail": message})
    messages.success(request, f"{message} A model that has learned it forgets it at its next training.")
    return redirect_back(request, actor)


@require_study_role(Role.ADMIN)
def list_corrections(request: HttpRequest, actor: Actor) -> HttpResponse:
    corrections = get_visible_corrections(actor).order_by("-pk")
    phenotype_id = parse_whole_number(request.GET.get("phenotype"))
    if phenotype_id:
        corrections = corrections.filter(phenotype=phenotype_id)
    page = Paginator(corrections, PAGE_SIZE).get_page(request.GET.get("page"))
    record_corrections_shown(actor, page)
    pending_counts = count_pending_corrections(actor.study)
    context = {
        "page": page,
        "rows": list(zip(page, describe_statuses(actor.study, list(page)), strict=True)),
        "phenotypes": actor.study.phenotypes.all(),
        "selected_phenotype_id": phenotype_id,
        "pending_count": pending_counts.get(phenotype_id, 0) if phenotype_id else sum(pending_counts.values()),
        "blinded": is_blinded(actor),
    }
    return render(request, "phenotyping/corrections/list.html", context)


@require_study_role(*READER_ROLES)
def show_correction_effects(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    effects = CorrectionEffects(actor, model)
    counts = effects.counts_by_group
    non_empty_groups = [group for group in EFFECT_GROUP_TITLES if counts[group]]
    selected_group = request.GET.get("group", "")
    if selected_group not in EFFECT_GROUP_TITLES:
        selected_group = non_empty_groups[0] if non_empty_groups else "new"
    page = Paginator(effects.list_visible_ids(selected_group), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "model": model,
        "previous_model": effects.previous_model,
        "shows_previous_model": effects.previous_model is not None and selected_group != "waiting",
        "accepts_corrections": get_capabilities(model.kind, model.input).accepts_hints,
        "groups": [(group, EFFECT_GROUP_TITLES[group], counts[group]) for group in non_empty_groups],
        "selected_group": selected_group,
        "pending_count": counts["waiting"],
        "page": page,
        "rows": effects.load_and_audit_effects(list(page)),
        "blinded": is_blinded(actor),
    }
    return render(request, "phenotyping/corrections/effects.html", context)
