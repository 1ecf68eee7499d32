"""The labelling page, the JSON requests that its script makes, and the lists of a rater's own ratings."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from io import BytesIO
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST
from rest_framework.exceptions import ParseError, ValidationError

from annotations.blinding import must_hide_model_output
from annotations.phenotypes.marks import build_keyword_marks
from annotations.phenotypes.scales import AnswerSide
from annotations.rating import actions, claims, meaning_changes
from annotations.rating.claims import RATING_ROLES
from annotations.rating.models import Rating
from annotations.rating.overruled import IS_ON_TEST_CHART, get_overruled_ratings, reveal_decisions
from annotations.rating.queries import list_asked_phenotypes
from annotations.rating.sheets import (
    QUESTIONS_CHANGED_MESSAGE,
    Sheet,
    match_definitions,
    parse_sheet,
    serialize_worksheet,
)
from annotations.rounds.models import Round, Worksheet
from chartreview.lib.api.policies import DepthCheckingJSONParser
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.models import Split
from chartreview.notes.viewer import DisplayedChart
from chartreview.studies.access import Actor
from chartreview.studies.audit import recorder
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Study, User

PAGE_SIZE = 50

type SheetView = Callable[[HttpRequest, Actor, int, Sheet], JsonResponse]


def parse_sheet_body(view: SheetView) -> Callable[..., JsonResponse]:
    """Pass the request's JSON body to `view` as a validated sheet, and return any error as JSON."""

    @wraps(view)
    def wrapper(request: HttpRequest, actor: Actor, worksheet_id: int) -> JsonResponse:
        claims.get_own_worksheet(actor, worksheet_id)  # another rater's worksheet is a 404, whatever the body
        try:
            if request.content_type == "multipart/form-data":  # middleware has consumed the body of such a request
                raise ParseError
            sheet = parse_sheet(DepthCheckingJSONParser().parse(BytesIO(request.body)))
            return view(request, actor, worksheet_id, sheet)
        except ParseError:
            return JsonResponse({"detail": "The request is not JSON."}, status=400)
        except ValidationError as error:
            field_names = ", ".join(map(str, error.detail))
            return JsonResponse({"detail": f"Not saved, because of a fault in: {field_names}."}, status=400)
        except UserError as error:
            is_read_only = isinstance(error, actions.ReadOnlyWorksheetError)
            return JsonResponse({"detail": str(error), "read_only": is_read_only}, status=error.status_code)

    return wrapper


@require_study_role(*RATING_ROLES)
def show_next_worksheet(request: HttpRequest, actor: Actor) -> HttpResponse:
    round_id = parse_whole_number(request.GET.get("round"))
    worksheet = claims.claim_next_worksheet(actor=actor, preferred_round_id=round_id)
    if worksheet is None:
        context = {"has_unfinished_rounds": bool(claims.list_rounds_with_work(actor))}
        return render(request, "annotations/rating/finished.html", context)
    return redirect("worksheet", actor.study.pk, worksheet.pk)


@require_study_role(*RATING_ROLES)
def show_worksheet(request: HttpRequest, actor: Actor, worksheet_id: int) -> HttpResponse:
    worksheet = claims.get_own_worksheet(actor, worksheet_id)
    read_only_reason = actions.find_read_only_reason(actor, worksheet)
    context = _build_worksheet_context(request, actor, worksheet, read_only_reason)
    return render(request, "annotations/rating/page.html", context)


@require_study_role(*RATING_ROLES)
@require_POST
@parse_sheet_body
def save_draft(request: HttpRequest, actor: Actor, worksheet_id: int, sheet: Sheet) -> JsonResponse:
    worksheet = actions.save_draft(actor=actor, worksheet_id=worksheet_id, sheet=sheet)
    is_outdated = match_definitions(sheet, list_asked_phenotypes(actor, worksheet)) is None
    return JsonResponse(
        {
            "revision": worksheet.revision,
            "submitted": bool(worksheet.submitted_at),
            "warning": QUESTIONS_CHANGED_MESSAGE if is_outdated else "",
        }
    )


@require_study_role(*RATING_ROLES)
@require_POST
@parse_sheet_body
def submit_worksheet(request: HttpRequest, actor: Actor, worksheet_id: int, sheet: Sheet) -> JsonResponse:
    worksheet = actions.submit_worksheet(actor=actor, worksheet_id=worksheet_id, sheet=sheet)
    return _respond_with_next_worksheet(request, actor, worksheet.item.round_id)


@require_study_role(*RATING_ROLES)
@require_POST
@parse_sheet_body
def defer_worksheet(request: HttpRequest, actor: Actor, worksheet_id: int, sheet: Sheet) -> JsonResponse:
    worksheet = actions.save_draft(actor=actor, worksheet_id=worksheet_id, sheet=sheet)
    claims.defer_worksheet(actor=actor, worksheet=worksheet)
    return _respond_with_next_worksheet(request, actor, worksheet.item.round_id)


@require_study_role(*RATING_ROLES)
def list_own_ratings(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List the actor's submitted and deferred worksheets, with the ratings that are outdated or not negative."""
    is_outdated = meaning_changes.IS_OUTDATED
    ratings = Rating.objects.filter(is_outdated | ~Q(side=AnswerSide.NEGATIVE), current=True)
    ratings = ratings.annotate(is_outdated=is_outdated).select_related("phenotype")
    worksheets = claims.get_own_worksheets(actor).exclude(submitted_at=None, deferred_at=None).order_by("-pk")
    worksheets = worksheets.prefetch_related(Prefetch("submissions__ratings", ratings))
    page = Paginator(worksheets, PAGE_SIZE).get_page(request.GET.get("page"))
    recorder.record_chart_listing(actor, [worksheet.item.chart_id for worksheet in page])
    return render(request, "annotations/rating/own_ratings.html", {"page": page})


@require_study_role(*RATING_ROLES)
def list_overruled_ratings(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List the actor's overruled ratings. Those on test charts appear only with the query parameter `test`."""
    ratings = get_overruled_ratings(actor)
    hidden_count = 0 if "test" in request.GET else ratings.filter(IS_ON_TEST_CHART).count()
    if hidden_count:
        ratings = ratings.exclude(IS_ON_TEST_CHART)
    page = Paginator(ratings, PAGE_SIZE).get_page(request.GET.get("page"))
    reveal_decisions(actor, list(page))
    return render(request, "annotations/rating/overruled.html", {"page": page, "hidden_count": hidden_count})


def _respond_with_next_worksheet(request: HttpRequest, actor: Actor, round_id: int) -> JsonResponse:
    """Claim the next worksheet and return its `url` and `html`, which the script shows without a page load."""
    worksheet = claims.claim_next_worksheet(actor=actor, preferred_round_id=round_id)
    if worksheet is None:
        return JsonResponse({"url": reverse("label", args=[actor.study.pk])})
    context = _build_worksheet_context(request, actor, worksheet)
    html = render_to_string("annotations/rating/sheet.html", context, request)
    return JsonResponse({"url": reverse("worksheet", args=[actor.study.pk, worksheet.pk]), "html": html})


def _build_worksheet_context(
    request: HttpRequest, actor: Actor, worksheet: Worksheet, read_only_reason: str | None = None
) -> dict[str, Any]:
    """Return the context of sheet.html, and record that `actor` read the chart's notes."""
    round = worksheet.item.round
    chart = worksheet.item.chart
    rater = claims.get_rater(actor)
    recorder.record_event(actor, "notes.read", charts=[chart.pk])
    displayed_chart = DisplayedChart(request, chart, round.scope.find_excluded_notes(actor.study, [chart.pk]))
    phenotypes = list_asked_phenotypes(actor, worksheet)
    previous_ids = _fetch_previous_worksheet_id(rater, actor.study, worksheet.submitted_at or timezone.now())
    # A read-only worksheet shows the answers that count, and not an amendment that was never submitted.
    use_draft = not (read_only_reason and worksheet.submitted_at)
    return {
        # The `model_output` template tag reads these five.
        "chart": chart,
        "displayed_chart": displayed_chart,
        "phenotypes": phenotypes,
        "marks": list(build_keyword_marks(phenotypes, displayed_chart.notes)) if round.keywords else [],
        "assisted": round.assisted and chart.patient.split == Split.TRAIN and not must_hide_model_output(rater, chart),
        "worksheet": worksheet,
        "sheet": serialize_worksheet(worksheet, phenotypes, use_draft=use_draft),
        "read_only_reason": read_only_reason or "",
        "redefined_phenotypes": meaning_changes.find_meaning_changes(rater, worksheet, phenotypes),
        "dropped_phenotypes": meaning_changes.find_dropped_questions(actor.study, worksheet.item, phenotypes),
        "outdated_ratings": meaning_changes.get_outdated_ratings(worksheet) if worksheet.submitted_at else [],
        "previous_worksheet_id": previous_ids[0] if previous_ids else None,
        "submitted_count": sum(_fetch_submitted_count(rater, round)),
    }


@compiled_query
def _fetch_previous_worksheet_id(rater: User, study: Study, before: datetime) -> QuerySet[Worksheet, int]:
    worksheets = Worksheet.objects.filter(rater=rater, item__round__study=study, submitted_at__lt=before)
    return worksheets.order_by("-submitted_at").values_list("pk", flat=True)[:1]


@compiled_query
def _fetch_submitted_count(rater: User, round: Round) -> QuerySet[Worksheet, int]:
    """Select one row with the count, or no row if it is 0. A compiled query cannot call `count()`."""
    worksheets = Worksheet.objects.filter(rater=rater, item__round=round, submitted_at__isnull=False)
    return worksheets.values("rater").annotate(count=Count("pk")).values_list("count", flat=True)
