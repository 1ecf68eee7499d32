"""The "Try a note" page, which shows the active models' output for a pasted text and stores nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.blinding import READER_ROLES
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.notes.models import Note
from chartreview.notes.viewer import DisplayedChart, Mark
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from phenotyping.charts.forms import PastedNoteForm
from phenotyping.charts.panels import PhenotypePanel, add_highlights, add_ranks
from phenotyping.classifiers.models import Prediction
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.engine.api import Highlight
from phenotyping.scoring.posted_text import list_text_models, score_text

PASTED_NOTE_ID = -1  # Marks refer to a note by its primary key, and no stored note has this one.


class PastedChart(DisplayedChart):
    """A chart of one unsaved note."""

    def __init__(self, text: str) -> None:
        self.notes = [Note(pk=PASTED_NOTE_ID, note_type="", text=text)]
        self.note_ids = [PASTED_NOTE_ID]
        self.note_count = 1


@require_study_role(*READER_ROLES)
def try_note(request: HttpRequest, actor: Actor) -> HttpResponse:
    """A POST scores the text. With the parameter `edit`, it returns the form with the text in it instead."""
    form = PastedNoteForm(**get_form_kwargs(request))
    if form.is_valid() and "edit" not in request.POST:
        with catch_user_errors(form):
            text = form.cleaned_data["text"]
            context = _build_result_context(actor, text, score_text(actor=actor, text=text))
            return render(request, "phenotyping/charts/pasted_note.html", context)
    context = {"form": form, "has_models": bool(list_text_models(actor.study))}
    return render(request, "phenotyping/charts/pasted_note_form.html", context)


def _build_result_context(actor: Actor, text: str, scores: list[dict[str, Any]]) -> dict[str, Any]:
    chart = PastedChart(text)
    scores_by_model = {score["model"]: score for score in scores}
    panels = []
    marks: list[Mark] = []
    for model in get_ready_models(actor.study).filter(pk__in=scores_by_model).order_by("phenotype__position"):
        score = scores_by_model[model.pk]
        prediction = Prediction(model=model, probability=score["probability"])
        panel = PhenotypePanel(model.phenotype, label=None, prediction=prediction, corrections=[])
        add_highlights(panel, [Highlight(**highlight) for highlight in score["highlights"]], chart, marks)
        panels.append(panel)
    add_ranks(actor, panels)
    return {"text": text, "displayed_chart": chart, "marks": marks, "panels": panels}
