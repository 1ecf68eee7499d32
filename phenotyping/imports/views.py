"""The Data page, and the pages that preview an upload and undo an import."""

from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from annotations.importing.jobs import IMPORT_LABELS_JOB
from annotations.importing.values import VALUE_MEANINGS
from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.formats import TABLE_FORMATS
from chartreview.notes.importing.jobs import IMPORT_NOTES_JOB
from chartreview.notes.models import ImportContent, Split, Upload
from chartreview.notes.queries import get_finished_imports, get_published_charts, get_published_notes
from chartreview.notes.skipped_rows import SkippedRows
from chartreview.notes.uploads.actions import discard_upload, save_upload_choices, stage_upload
from chartreview.notes.uploads.forms import UploadForm
from chartreview.notes.uploads.queries import get_pending_uploads
from chartreview.records.importing.columns import RECORD_KINDS
from chartreview.records.importing.jobs import IMPORT_RECORDS_JOB
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role, Study
from phenotyping.erasure.jobs import ERASE_PATIENT_JOB, ERASE_STUDY_JOB
from phenotyping.exports.registry import EXPORTS
from phenotyping.imports import actions
from phenotyping.imports.forms import ImportChoicesForm
from phenotyping.imports.jobs import UNDO_IMPORT_JOB
from phenotyping.imports.previews.base import ImportPreview
from phenotyping.imports.previews.uploads import get_column_meaning_choices, preview_upload
from phenotyping.imports.undo_summary import check_can_undo, count_removals, describe_other_effects

MAX_LISTED_IMPORTS = 200
LISTED_JOB_KINDS = (
    IMPORT_NOTES_JOB,
    IMPORT_LABELS_JOB,
    IMPORT_RECORDS_JOB,
    UNDO_IMPORT_JOB,
    ERASE_PATIENT_JOB,
    ERASE_STUDY_JOB,
)


@require_study_role(Role.ADMIN)
def show_data_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    study = actor.study
    imports = get_finished_imports(study).annotate(has_skipped_rows=~Q(skipped={})).order_by("-pk")
    jobs = study.jobs.filter(kind__in=[kind.name for kind in LISTED_JOB_KINDS])
    context = {
        "totals": _count_study_totals(study),
        "notes_form": UploadForm(ImportContent.NOTES),
        "labels_form": UploadForm(ImportContent.LABELS),
        "pending_uploads": get_pending_uploads(study),
        "imports": imports[:MAX_LISTED_IMPORTS],
        "exports": EXPORTS,
        "export_formats": TABLE_FORMATS,
        **get_job_cards_context(jobs),
    }
    return render(request, "phenotyping/imports/data.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def create_upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    data = _get_cleaned_data(UploadForm(data=request.POST, files=request.FILES))
    return _redirect_to_preview(stage_upload(actor=actor, **data))


@require_study_role(Role.ADMIN)
def edit_upload(request: HttpRequest, actor: Actor, upload_id: int) -> HttpResponse:
    """Show the preview of a pending upload.

    A POST that names "discard" deletes the upload. Any other saves the choices, and then starts the import if it names
    "start", returns no content if it names "save", and otherwise shows the updated preview.
    """
    pending_uploads = get_pending_uploads(actor.study)
    if request.POST and not pending_uploads.filter(pk=upload_id).exists():
        messages.info(request, "That file is no longer waiting: it has been imported or discarded.")
        return _redirect_whole_page(request, reverse("data", args=[actor.study.pk]))
    upload = get_object_or_404(pending_uploads, pk=upload_id)
    if "discard" in request.POST:
        discard_upload(actor=actor, upload=upload)
        return _redirect_to_import_list(upload)
    if request.method == "POST":
        save_upload_choices(actor=actor, upload=upload, choices=_parse_choices(request, upload))
        if "save" in request.POST:
            return HttpResponse(status=HTTPStatus.NO_CONTENT)
        if "start" not in request.POST:
            return _redirect_to_preview(upload)
    try:
        preview = preview_upload(actor=actor, upload=upload, choices=upload.choices)
    except UserError as error:
        return _handle_unreadable_upload(request, actor, upload, error)
    if "start" not in request.POST:
        return _render_preview(request, upload, preview)
    if preview.problem:
        return _redirect_to_preview(upload)
    actions.start_import(actor=actor, upload=upload, choices=upload.choices)
    return _redirect_to_import_list(upload)


@require_study_role(Role.ADMIN)
def download_skipped_rows(request: HttpRequest, actor: Actor, import_id: int) -> StreamingHttpResponse:
    source = get_object_or_404(get_finished_imports(actor.study), pk=import_id)
    headers = {"Content-Disposition": 'attachment; filename="skipped.csv"'}
    return StreamingHttpResponse(SkippedRows(source.skipped).iterate_csv(), content_type="text/csv", headers=headers)


@require_study_role(Role.ADMIN)
def undo_import(request: HttpRequest, actor: Actor, import_id: int) -> HttpResponse:
    """Show what undoing the import would change, and queue the undo once that is confirmed."""
    source = get_object_or_404(get_finished_imports(actor.study), pk=import_id)
    try:
        check_can_undo(source)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("data", actor.study.pk)
    if "confirmed" in request.POST:
        actions.undo_import(actor=actor, source=source)
        return redirect("data", actor.study.pk)
    context = {"source": source, "counts": count_removals(source), "effects": describe_other_effects(source)}
    return render(request, "phenotyping/imports/undo.html", context)


def _count_study_totals(study: Study) -> dict[str, int]:
    totals = get_published_charts(study).aggregate(
        chart_count=Count("pk"),
        patient_count=Count("patient", distinct=True),
        test_chart_count=Count("pk", filter=Q(patient__split=Split.TEST)),
    )
    return {**totals, "note_count": get_published_notes(study).count()}


def _render_preview(request: HttpRequest, upload: Upload, preview: ImportPreview) -> HttpResponse:
    form = ImportChoicesForm(initial=upload.choices)
    form.set_note_type_choices(preview.note_types)
    visible_fields = list(preview.asks)
    if "note_types" in visible_fields:
        visible_fields.append("other_note_types")
    context = {
        "upload": upload,
        "preview": preview,
        "form": form,
        "visible_fields": visible_fields,
        "meanings": get_column_meaning_choices(upload),
        "value_meanings": VALUE_MEANINGS,
    }
    return render(request, "phenotyping/imports/preview.html", context)


def _handle_unreadable_upload(request: HttpRequest, actor: Actor, upload: Upload, error: UserError) -> HttpResponse:
    """Retry without the column corrections if there are any, and otherwise discard `upload`."""
    if upload.choices.get("columns"):  # they name a column that the file lacks, so the form could not change them
        save_upload_choices(actor=actor, upload=upload, choices=upload.choices | {"columns": {}})
        messages.error(request, str(error))
        return _redirect_to_preview(upload)
    discard_upload(actor=actor, upload=upload)
    messages.error(request, f"{error} Nothing was imported.")
    return _redirect_to_import_list(upload)


def _parse_choices(request: HttpRequest, upload: Upload) -> dict[str, Any]:
    """Return the posted choices. Only corrected columns are included, so that the other guesses can adapt to them."""
    choices = _get_cleaned_data(ImportChoicesForm(request.POST))
    valid_meanings = get_column_meaning_choices(upload)
    posted_columns = zip(
        request.POST.getlist("column"), request.POST.getlist("meaning"), request.POST.getlist("guess"), strict=False
    )
    corrections = {
        name: meaning for name, meaning, guess in posted_columns if meaning != guess and meaning in valid_meanings
    }
    posted_values = zip(request.POST.getlist("value"), request.POST.getlist("value_meaning"), strict=False)
    value_meanings = {value: meaning for value, meaning in posted_values if value.strip() and meaning in VALUE_MEANINGS}
    return choices | {"columns": corrections, "values": value_meanings}


def _get_cleaned_data(form: forms.BaseForm) -> dict[str, Any]:
    """Return the data of `form`, or raise its first error as a `UserError`."""
    if not form.is_valid():
        first_field_errors = next(iter(form.errors.values()))
        raise UserError(first_field_errors[0])
    return form.cleaned_data


def _redirect_to_preview(upload: Upload) -> HttpResponse:
    return redirect("preview", upload.study_id, upload.pk)


def _redirect_to_import_list(upload: Upload) -> HttpResponse:
    return redirect("records" if upload.content in RECORD_KINDS else "data", upload.study_id)


def _redirect_whole_page(request: HttpRequest, url: str) -> HttpResponse:
    """Redirect to `url` with a full page load, even if htmx made the request."""
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
