"""The views that activate a model and edit derived terms. Training is requested from `dashboard`."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES
from chartreview.lib.formatting import format_count
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from chartreview.studies.shortcuts import redirect_back
from phenotyping.classifiers.queries import get_model_or_404
from phenotyping.training.actions import request_activation
from phenotyping.training.derived_terms import compute_input_digest, find_term_list, list_term_rows, set_terms_removed


@require_study_role(Role.ADMIN)
@require_POST
def activate_model(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    job = request_activation(actor=actor, model=model)
    if job:
        messages.success(request, f"{model} will take over once it has scored every chart.")
        return redirect("models", actor.study.pk)
    messages.success(request, f"{model} is active.")
    return redirect_back(request, actor)


@require_study_role(*READER_ROLES)
def show_derived_terms(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    term_list = find_term_list(phenotype)
    rows = list_term_rows(phenotype)
    context = {
        "phenotype": phenotype,
        "is_derived": term_list is not None,
        "is_outdated": term_list is not None and term_list.input_digest != compute_input_digest(phenotype),
        "used_rows": [row for row in rows if not row.is_removed],
        "removed_rows": [row for row in rows if row.is_removed],
    }
    return render(request, "phenotyping/training/derived_terms.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def edit_derived_terms(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """Remove each POST parameter `term`, or restore it if there is a parameter `restore`."""
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    texts = request.POST.getlist("term")
    removed = "restore" not in request.POST
    if texts:
        set_terms_removed(actor=actor, phenotype=phenotype, texts=texts, removed=removed)
        outcome = f"{'Removed' if removed else 'Restored'} {format_count(len(texts), 'term')}."
        messages.success(request, f"{outcome} The model changes when you next train it.")
    else:
        messages.info(request, "No term was ticked, so nothing changed.")
    return redirect("derived-terms", actor.study.pk, phenotype.pk)
