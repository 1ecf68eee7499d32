"""The page of keyword matches, and the requests that it polls while its jobs run."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.blinding import READER_ROLES, is_blinded
from chartreview.jobs.polling import render_pending_job
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import parse_whole_number
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.keywords import actions
from phenotyping.keywords.counting import get_last_note_id
from phenotyping.keywords.forms import AddKeywordsForm
from phenotyping.keywords.jobs import COUNT_KEYWORDS_JOB, LEARN_RELATED_WORDS_JOB
from phenotyping.keywords.matches import KeywordMatches
from phenotyping.keywords.ranking import KeywordRanking
from phenotyping.keywords.related_words import suggest_related_words
from phenotyping.keywords.terms import normalize_keyword

PAGE_SIZE = 20


@require_study_role(*READER_ROLES)
def show_keywords(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    ranking = KeywordRanking.from_stored_counts(phenotype)
    matches = KeywordMatches(actor, ranking)
    page = Paginator(matches.chart_pks, PAGE_SIZE).get_page(request.GET.get("page"))
    frequencies = ranking.document_frequencies
    keyword_terms = set(map(normalize_keyword, phenotype.keywords))
    context = {
        "phenotype": phenotype,
        "phenotypes": actor.study.phenotypes.all(),
        "keyword_counts": [(keyword, frequencies.get(normalize_keyword(keyword))) for keyword in phenotype.keywords],
        "name_term_counts": [(term, frequencies.get(term)) for term in ranking.counts if term not in keyword_terms],
        "related_words": suggest_related_words(phenotype) if actor.has_role(Role.ADMIN) else [],
        "has_notes": get_last_note_id(actor.study) > 0,
        "matches": matches,
        "page": page,
        "rows": matches.read_matches(list(page)),
        "blinded": is_blinded(actor),
    }
    return render(request, "phenotyping/keywords/matches.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def update_keywords(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    form = AddKeywordsForm(request.POST)
    if not form.is_valid():
        raise UserError(str(form.errors["add"][0]))
    actions.update_keywords(
        actor=actor, phenotype=phenotype, add=form.cleaned_data["add"], remove=request.POST.getlist("remove")
    )
    actions.request_keyword_count(actor=actor, phenotype=phenotype)
    return redirect("keywords", actor.study.pk, phenotype.pk)


@require_study_role(*READER_ROLES)
@require_POST
def poll_matches(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """Reload the page if every term is counted, and otherwise show the counting job's progress."""
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    if KeywordRanking.from_stored_counts(phenotype).is_complete:
        return HttpResponseClientRefresh()
    jobs = actor.study.jobs.filter(kind=COUNT_KEYWORDS_JOB.name, arguments__phenotype=phenotype.pk)
    return render_pending_job(request, jobs, lambda: actions.request_keyword_count(actor=actor, phenotype=phenotype))


@require_study_role(Role.ADMIN)
@require_POST
def poll_related_words(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    related_words = suggest_related_words(phenotype)
    if related_words is not None:
        context = {"phenotype": phenotype, "related_words": related_words}
        return render(request, "phenotyping/keywords/related_words.html", context)
    jobs = actor.study.jobs.filter(kind=LEARN_RELATED_WORDS_JOB.name)
    return render_pending_job(request, jobs, lambda: actions.request_related_words(actor=actor))


def get_requested_matches(request: HttpRequest, actor: Actor) -> KeywordMatches | None:
    """Return the matches of the phenotype that the chart page's `keywords` query parameter names, if any."""
    phenotype_id = parse_whole_number(request.GET.get("keywords"))
    if not phenotype_id:
        return None
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    return KeywordMatches(actor, KeywordRanking.from_stored_counts(phenotype))
