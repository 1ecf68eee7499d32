"""The download of an exported table."""

from django.http import Http404, HttpRequest, HttpResponseNotAllowed
from django.http.response import HttpResponseBase

from chartreview.lib.tabular.formats import build_table_response, get_requested_format
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.exports.actions import export_table
from phenotyping.exports.registry import EXPORTS


@require_study_role(Role.ADMIN)
def download_table(request: HttpRequest, actor: Actor, table: str) -> HttpResponseBase:
    format_name = get_requested_format(request)
    if table not in EXPORTS:
        raise Http404
    if EXPORTS[table].confirmation and request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    return build_table_response(table, export_table(actor, table, format_name), format_name)
