"""The views that export, import, recalibrate and vet a model."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.classifiers.queries import get_model_or_404
from phenotyping.sharing.exporting import export_bundle, request_vetted_refit
from phenotyping.sharing.importing import request_bundle_import, request_recalibration


@require_study_role(Role.ADMIN)
@require_POST
def download_bundle(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    disposition = content_disposition_header(as_attachment=True, filename=f"{slugify(str(model))}.chartreview") or ""
    bundle = export_bundle(actor=actor, model=model)
    return HttpResponse(bundle, content_type="application/octet-stream", headers={"Content-Disposition": disposition})


@require_study_role(Role.ADMIN)
@require_POST
def upload_bundle(request: HttpRequest, actor: Actor) -> HttpResponse:
    files = request.FILES.getlist("bundle")
    if not files:
        raise UserError("Choose a bundle to import.")
    request_bundle_import(actor=actor, file=files[0].open())
    return redirect("models", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def recalibrate_model(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    request_recalibration(actor=actor, model=get_model_or_404(actor, model_id))
    return redirect("models", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def vet_features(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    request_vetted_refit(actor=actor, model=model, removed_features=set(request.POST.getlist("struck")))
    messages.success(request, "It is being refitted. The new version’s page will have its bundle.")
    return redirect("models" if model.active else "comparisons", actor.study.pk)
