"""The pages that list, create, import, edit, retire and restore phenotypes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.labels.queries import count_labels_by_phenotype
from annotations.phenotype_management import actions, importing, queries
from annotations.phenotype_management.forms import PhenotypeForm, PhenotypeImportForm
from annotations.phenotype_management.phenotype_templates import PHENOTYPE_TEMPLATES
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import get_all_phenotypes
from annotations.rounds.follow_ups import add_follow_up_questions, list_charts_missing_question
from chartreview.lib.formatting import format_count
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.notes.columns import normalize_name
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role


@require_study_role(*Role)
def list_phenotypes(request: HttpRequest, actor: Actor) -> HttpResponse:
    label_counts = count_labels_by_phenotype(actor.study)
    active_phenotypes = actor.study.phenotypes.select_related("definition")
    retired_phenotypes = get_all_phenotypes(actor.study).filter(retired=True)
    context = {
        "active_rows": [
            (phenotype, label_counts[phenotype.pk], _count_outdated_charts(phenotype))
            for phenotype in active_phenotypes
        ],
        "retired_rows": [(phenotype, label_counts[phenotype.pk]) for phenotype in retired_phenotypes],
    }
    return render(request, "annotations/phenotype_management/list.html", context)


@require_study_role(Role.ADMIN)
def add_phenotype(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The query parameter `template` names a template that fills in the form."""
    template = PHENOTYPE_TEMPLATES.get(request.GET.get("template", ""))
    initial = {"name": template.name, "text": template.definition, "keywords": template.keywords} if template else {}
    form = PhenotypeForm(initial=initial, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            phenotype = actions.create_phenotype(actor=actor, **form.cleaned_data)
            messages.success(request, f"Added {phenotype}.")
            _warn_about_closed_rounds(request, actor)
            return redirect("new-phenotype" if "another" in request.POST else "phenotypes", actor.study.pk)
    used_names = {normalize_name(phenotype.name) for phenotype in get_all_phenotypes(actor.study)}
    unused_templates = {
        key: candidate
        for key, candidate in PHENOTYPE_TEMPLATES.items()
        if normalize_name(candidate.name) not in used_names
    }
    context = {"form": form, "chosen_template": template, "unused_templates": unused_templates}
    return render(request, "annotations/phenotype_management/form.html", context)


@require_study_role(Role.ADMIN)
def import_phenotypes(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = PhenotypeImportForm(has_phenotypes=actor.study.phenotypes.exists(), **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            report = importing.import_phenotypes(actor=actor, **form.cleaned_data)
            messages.success(request, " ".join(report))
            _warn_about_closed_rounds(request, actor)
            return redirect("phenotypes", actor.study.pk)
    return render(request, "annotations/phenotype_management/import.html", {"form": form})


@require_study_role(Role.ADMIN)
def edit_phenotype(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    form = PhenotypeForm(
        is_meaning_in_use=queries.is_meaning_in_use(phenotype),
        initial=PhenotypeForm.build_initial(phenotype),
        **get_form_kwargs(request),
    )
    if form.is_valid():
        with catch_user_errors(form):
            actions.update_phenotype(actor=actor, phenotype=phenotype, **form.cleaned_data)
            messages.success(request, f"Saved {phenotype}.")
            return redirect("phenotypes", actor.study.pk)
    definitions = phenotype.definitions.select_related("author").order_by("-version")
    context = {"form": form, "phenotype": phenotype, "definitions": definitions}
    return render(request, "annotations/phenotype_management/form.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def request_new_ratings(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """Ask about the phenotype again on the charts that were rated under an earlier meaning."""
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    chart_count = add_follow_up_questions(actor=actor, phenotype=phenotype)
    messages.success(request, f"{phenotype} will be asked again on {format_count(chart_count, 'chart')}.")
    _warn_about_closed_rounds(request, actor)
    return redirect("rounds", actor.study.pk)


@require_study_role(Role.ADMIN)
def remove_phenotype(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """Offer retirement, and also deletion if the phenotype is unused. The POST parameter `operation` selects one."""
    phenotype = get_object_or_404(get_all_phenotypes(actor.study), pk=phenotype_id)
    match request.POST.get("operation"):
        case "delete":
            actions.delete_phenotype(actor=actor, phenotype=phenotype)
            messages.success(request, f"Deleted {phenotype}.")
        case "retire":
            actions.retire_phenotype(actor=actor, phenotype=phenotype)
            messages.success(request, f"Retired {phenotype}. You can restore it at the bottom of this page.")
        case _:
            context = {
                "phenotype": phenotype,
                "usages": queries.format_phenotype_usages(phenotype),
                "is_last_phenotype": queries.is_last_phenotype_of_open_round(phenotype),
            }
            return render(request, "annotations/phenotype_management/remove.html", context)
    return redirect("phenotypes", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def restore_phenotype(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(get_all_phenotypes(actor.study), pk=phenotype_id)
    actions.restore_phenotype(actor=actor, phenotype=phenotype)
    messages.success(request, f"Restored {phenotype}.")
    _warn_about_closed_rounds(request, actor)
    return redirect("phenotypes", actor.study.pk)


def _count_outdated_charts(phenotype: Phenotype) -> int:
    """Count the charts that were rated only under an earlier meaning of `phenotype`."""
    if not phenotype.current_definition.has_earlier_meaning:
        return 0
    return len(list_charts_missing_question(phenotype))


def _warn_about_closed_rounds(request: HttpRequest, actor: Actor) -> None:
    """Add a warning for each closed round that has unrated follow-up items."""
    for round in actor.study.rounds.filter(open=False, items__follow_up=True, items__remaining__gt=0).distinct():
        messages.warning(
            request, f"{round} is closed. Reopen it under Rounds to have its charts asked the new question."
        )
