"""The audit trail page."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from chartreview.studies.access import Actor
from chartreview.studies.audit.forms import AuditFilterForm
from chartreview.studies.audit.queries import get_audit_trail
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role

EVENTS_PER_PAGE = 100


@require_study_role(Role.ADMIN)
def list_audit_events(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AuditFilterForm(actor.study, request.GET)
    # Only primary keys are paginated, so that the skipped rows are not joined or annotated.
    event_ids = form.filter_events(actor.study.events.all()).order_by("-pk").values_list("pk", flat=True)
    page = Paginator(event_ids, EVENTS_PER_PAGE).get_page(request.GET.get("page"))
    events = get_audit_trail(actor.study).filter(pk__in=list(page)).order_by("-pk")
    return render(request, "chartreview/studies/audit/list.html", {"form": form, "page": page, "events": events})
