"""The search page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotations.blinding import READER_ROLES, is_blinded
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.lib.web.pagination import get_page_with_count
from chartreview.notes.search.parser import parse_query
from chartreview.notes.search.queries import get_unindexed_notes
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from phenotyping.cohorts.forms import NoteSearchForm
from phenotyping.cohorts.navigation import get_search_navigation
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.saved_searches import load_search, save_search

CHARTS_PER_PAGE = 20


@require_study_role(*READER_ROLES)
def search_notes(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show the results of a saved search. A POST validates and saves a search, and redirects to its results."""
    form = NoteSearchForm(initial={"text": load_search(request, actor)}, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            text = form.cleaned_data["text"]
            parse_query(text)  # Raises UserError for invalid syntax.
            return redirect(f"{request.path}?search={save_search(request, actor, text)}")
    context: dict[str, Any] = {
        "form": form,
        "blinded": is_blinded(actor),
        "is_indexing": get_unindexed_notes(actor.study).exists(),
    }
    navigation = None if form.is_bound else get_search_navigation(request, actor)
    if navigation:
        size = navigation.selection.size
        page = get_page_with_count(request, navigation.selection.get_chart_ids(), CHARTS_PER_PAGE, count=size.charts)
        rows = load_cohort_rows(actor, list(page), query=navigation.search_query)
        context |= {"navigation": navigation, "size": size, "page": page, "rows": rows}
    return render(request, "phenotyping/cohorts/search.html", context)
