"""The pages on which an admin starts a phrase study and clinicians rate its phrases."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from chartreview.jobs.models import JobState
from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.web.forms import get_form_kwargs, parse_whole_number
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.evaluation.jobs import GLOBAL_EXPLANATION_JOB
from phenotyping.phrase_studies import actions
from phenotyping.phrase_studies.forms import PhraseStudyForm
from phenotyping.phrase_studies.models import PhraseStudy
from phenotyping.phrase_studies.queries import group_candidate_models
from phenotyping.phrase_studies.results import PhraseStudyResults


@require_study_role(Role.ADMIN)
def list_phrase_studies(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List the phrase studies with their results. A POST starts a new one."""
    model_titles = list(group_candidate_models(actor.study))
    form = PhraseStudyForm(model_titles, **get_form_kwargs(request))
    if form.is_valid():
        name = form.cleaned_data["name"]
        actions.request_phrase_study(actor=actor, name=name, model_titles=form.cleaned_data["models"])
        return redirect("phrase-studies", actor.study.pk)
    phrase_studies = actor.study.phrase_studies.order_by("-pk")
    jobs = actor.study.jobs.filter(kind=GLOBAL_EXPLANATION_JOB.name).exclude(state=JobState.DONE)
    context = {
        "form": form if model_titles else None,
        "study_results": [PhraseStudyResults(phrase_study) for phrase_study in phrase_studies],
        **get_job_cards_context(jobs),
    }
    return render(request, "phenotyping/phrase_studies/list.html", context)


@require_study_role(*actions.PHRASE_RATER_ROLES)
def rate_phrases(request: HttpRequest, actor: Actor, phrase_study_id: int) -> HttpResponse:
    """Show the phrases of the next phenotype that the user has not rated. A POST saves one phenotype's ratings."""
    phrase_study = get_object_or_404(actor.study.phrase_studies, pk=phrase_study_id)
    if request.method == "POST":
        _save_ratings(request, actor, phrase_study)
        return redirect("rate-phrases", actor.study.pk, phrase_study.pk)
    unrated_items = phrase_study.items.exclude(ratings__user=actor.user)
    remaining_phenotypes = list(actor.study.phenotypes.filter(pk__in=unrated_items.values("phenotype")))
    if not remaining_phenotypes:
        messages.success(request, "You have rated every phrase. Thank you.")
        return redirect("home", actor.study.pk)
    phenotype = remaining_phenotypes[0]
    items = list(phrase_study.items.filter(phenotype=phenotype).order_by("pk"))
    actions.record_phrases_shown(actor, items)
    context = {
        "phenotype": phenotype,
        "remaining_count": len(remaining_phenotypes),
        "items": items,
        "scale": actions.PHRASE_RATING_SCALE,
    }
    return render(request, "phenotyping/phrase_studies/rate.html", context)


def _save_ratings(request: HttpRequest, actor: Actor, phrase_study: PhraseStudy) -> None:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=parse_whole_number(request.POST.get("phenotype")))
    scores = {}
    for item in phrase_study.items.filter(phenotype=phenotype):
        score = parse_whole_number(request.POST.get(f"item-{item.pk}"))
        if score is not None:
            scores[item.pk] = score
    comment = request.POST.get("comment", "").replace("\0", "")[: actions.MAX_COMMENT_LENGTH]
    actions.record_phrase_ratings(
        actor=actor, phrase_study=phrase_study, phenotype=phenotype, scores=scores, comment=comment
    )
