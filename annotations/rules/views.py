"""The Structured data page, and the pages that edit its rules."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.rules.actions import save_rule_with_phenotypes
from annotations.rules.forms import RuleForm
from annotations.rules.presets import PRESET_NAMES, add_preset
from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.exceptions import ConflictError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.notes.queries import get_published_charts
from chartreview.notes.search.measurements import index_values_or_defer
from chartreview.records.criteria import find_matching_charts, group_alternatives, list_comparisons
from chartreview.records.forms import RecordUploadForm, RuleConditionFormSet
from chartreview.records.importing.jobs import IMPORT_RECORDS_JOB
from chartreview.records.models import Fact, Rule
from chartreview.records.queries import count_encounters_without_notes, find_encounter_charts
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role

COUNT_TIMEOUT_SECONDS = 2


@require_study_role(Role.ADMIN)
def show_structured_data(request: HttpRequest, actor: Actor) -> HttpResponse:
    study = actor.study
    rules = list(study.rules.all())
    rule_names = {rule.name for rule in rules}
    linked_chart_count = len(find_encounter_charts(study, study.encounters.all()))
    context = {
        "form": RecordUploadForm(),
        "encounter_count": study.encounters.count(),
        "unlinked_encounter_count": count_encounters_without_notes(study),
        "unlinked_chart_count": get_published_charts(study).count() - linked_chart_count,
        "fact_counts": dict(Fact.objects.filter(encounter__study=study).values_list("kind").annotate(Count("pk"))),
        "rule_rows": [
            (rule, group_alternatives(rule.conditions), _count_matching_charts(actor, rule)) for rule in rules
        ],
        "presets": {preset: name for preset, name in PRESET_NAMES.items() if name not in rule_names},
        **get_job_cards_context(study.jobs.filter(kind=IMPORT_RECORDS_JOB.name)),
    }
    return render(request, "annotations/rules/structured_data.html", context)


@require_study_role(Role.ADMIN)
def edit_rule(request: HttpRequest, actor: Actor, rule_id: int | None = None) -> HttpResponse:
    """Edit the rule with `rule_id`, or create one if it is None."""
    rule = get_object_or_404(actor.study.rules, pk=rule_id) if rule_id else None
    initial = {"name": rule.name, "phenotypes": list(rule.phenotypes.all())} if rule else {}
    form = RuleForm(actor.study, initial=initial, **get_form_kwargs(request))
    formset = RuleConditionFormSet(initial=rule.conditions if rule else [], **get_form_kwargs(request))
    if form.is_valid() and formset.is_valid():
        with catch_user_errors(form):
            conditions = [row["condition"] for row in formset.cleaned_data if "condition" in row]
            rule = save_rule_with_phenotypes(actor=actor, conditions=conditions, rule=rule, **form.cleaned_data)
            if "more" in request.POST:
                return redirect("edit-rule", actor.study.pk, rule.pk)
            messages.success(request, f"Saved {rule}.")
            return redirect("records", actor.study.pk)
    return render(request, "annotations/rules/form.html", {"form": form, "formset": formset, "rule": rule})


@require_study_role(Role.ADMIN)
@require_POST
def apply_preset(request: HttpRequest, actor: Actor) -> HttpResponse:
    add_preset(actor=actor, preset=request.POST.get("preset", ""))
    messages.success(request, "Added. Check its codes and names against your hospital’s.")
    return redirect("records", actor.study.pk)


def _count_matching_charts(actor: Actor, rule: Rule) -> int | None:
    """Return None while a job reads the notes for the measurements of `rule`."""
    try:
        index_values_or_defer(actor, list_comparisons(rule.conditions), COUNT_TIMEOUT_SECONDS)
    except ConflictError:
        return None
    return len(find_matching_charts(actor.study, rule.conditions))
