"""The endpoint through which an open page reports user activity."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST

from chartreview.lib.web.forms import parse_whole_number
from chartreview.studies.accounts import sessions


@login_not_required
@require_POST
def report_activity(request: HttpRequest) -> JsonResponse:
    """Record input from `ago` milliseconds ago, if any, and return the milliseconds that the session has `left`.

    A page that was rendered for another `user` than the signed-in one is told that its session has ended.
    """
    if not request.user.is_authenticated or request.user.pk != parse_whole_number(request.POST.get("user")):
        return JsonResponse({"left": 0})
    milliseconds_ago = parse_whole_number(request.POST.get("ago"))
    if milliseconds_ago is not None:
        sessions.record_activity(request, seconds_ago=milliseconds_ago / 1000)
    return JsonResponse({"left": sessions.get_idle_timings(request).remaining})
