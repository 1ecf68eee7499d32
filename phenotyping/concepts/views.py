"""The Concepts page and the editor of a phenotype's dictionary."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.concepts import actions
from phenotyping.concepts.catalog import MAX_QUERY_LENGTH, ConceptCatalog
from phenotyping.concepts.forms import UmlsFilterForm
from phenotyping.concepts.jobs import COUNT_CONCEPTS_JOB, IMPORT_VOCABULARY_JOB
from phenotyping.concepts.vocabularies import get_vocabularies
from phenotyping.engine.api import SOURCE_VERSIONS, SOURCES


@require_study_role(Role.ADMIN)
def show_concepts(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show the study's vocabulary. A POST starts the job that counts its concepts."""
    if request.method == "POST":
        actions.request_concept_count(actor=actor)
        return redirect("concepts", actor.study.pk)
    jobs = actor.study.jobs.filter(kind__in=[IMPORT_VOCABULARY_JOB.name, COUNT_CONCEPTS_JOB.name])
    vocabulary = get_vocabularies(actor.study).first()
    sources = vocabulary.sources if vocabulary else SOURCES
    context = {
        "vocabulary": vocabulary,
        "credits": [(name, SOURCE_VERSIONS.get(name), licence) for name, licence in sources],
        "phenotypes": actor.study.phenotypes.all(),
        "max_bytes": settings.MAX_UPLOAD_BYTES,
        "form": UmlsFilterForm(),
        **get_job_cards_context(jobs),
    }
    return render(request, "phenotyping/concepts/overview.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def upload_vocabulary(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UmlsFilterForm(request.POST)
    if not form.is_valid() or "files" not in request.FILES:
        raise UserError("Choose a vocabulary file.")
    actions.request_vocabulary_import(actor=actor, uploads=request.FILES.getlist("files"), filters=form.cleaned_data)
    return redirect("concepts", actor.study.pk)


@require_study_role(*actions.DICTIONARY_ROLES)
def edit_dictionary(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """Show the search results beside the dictionary. Searching, adding and removing all POST here through htmx."""
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    catalog = ConceptCatalog(actor.study)
    added_ids = request.POST.getlist("add")
    removed_ids = request.POST.getlist("remove")
    if added_ids or removed_ids:
        actions.update_dictionary(actor=actor, phenotype=phenotype, add=added_ids, remove=removed_ids)
    query = request.POST.get("words", "")[:MAX_QUERY_LENGTH]
    context = {
        "phenotype": phenotype,
        "query": query,
        "search_results": catalog.search_entries(query),
        "dictionary_entries": sorted(catalog.get_entries(phenotype.dictionary), key=lambda entry: -entry.chart_count),
        "counted_chart_count": catalog.counted_chart_count,
    }
    return render(request, "phenotyping/concepts/dictionary.html", context)
