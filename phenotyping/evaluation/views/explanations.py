"""The page that shows a model's global explanation."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from annotations.blinding import READER_ROLES
from chartreview.jobs.polling import render_pending_job
from chartreview.lib.web.downloads import TableRows
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.classifiers.queries import get_model_or_404
from phenotyping.evaluation.actions import request_global_explanations
from phenotyping.evaluation.explanations import VisiblePhrase, list_visible_phrases
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.evaluation.queries import get_explanation_jobs


@require_study_role(*READER_ROLES)
def show_global_explanation(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    """Show the model's top phrases and features. Until they are stored, the page polls this view by POST."""
    model = get_model_or_404(actor, model_id)
    explanation = GlobalExplanation.objects.filter(model=model).first()
    if request.method == "POST":
        if explanation:
            return HttpResponseClientRefresh()
        jobs = get_explanation_jobs(model)
        return render_pending_job(request, jobs, lambda: request_global_explanations(actor=actor, models=[model]))

    context: dict[str, Any] = {"model": model, "explanation": explanation}
    if explanation:
        rankings = list_visible_phrases(actor, explanation)
        context |= {
            "rankings": rankings,
            "phrase_table": _build_phrase_table(rankings),
            "feature_table": [["feature", "title", "weight"], *(explanation.features or ())],
            "can_vet": actor.has_role(Role.ADMIN) and model.can_be_vetted,
        }
    return render(request, "phenotyping/evaluation/global_explanation.html", context)


def _build_phrase_table(rankings: dict[str, list[VisiblePhrase]]) -> TableRows:
    rows: TableRows = [["ranking", "phrase", "score", "charts"]]
    for ranking, phrases in rankings.items():
        rows.extend([ranking, phrase["text"], phrase["score"], phrase["charts"]] for phrase in phrases)
    return rows
