"""The template tag that adds model output to the labelling page, whose package cannot import `phenotyping`."""

from typing import Any

from django import template

from annotations.blinding import HIGHLIGHTS_SUBJECT, record_reveal
from phenotyping.charts.marks import build_highlight_marks
from phenotyping.engine.api import unpack_highlights

register = template.Library()


@register.simple_tag(takes_context=True)
def model_output(context: template.Context) -> dict[str, Any]:
    """Return the page's `marks` and `predictions`, which include the active models' only in an assisted round."""
    marks = list(context["marks"])
    if not context["assisted"]:
        return {"marks": marks, "predictions": []}
    chart = context["chart"]
    note_ids = context["displayed_chart"].note_ids
    predictions = (
        chart.predictions.filter(model__active=True, model__phenotype__in=context["phenotypes"])
        .select_related("model__phenotype")
        .order_by("model__phenotype__position")
    )
    for prediction in predictions:
        highlights = unpack_highlights(prediction.highlights)
        marks += build_highlight_marks(prediction.model.phenotype, highlights, note_ids, flagged=prediction.is_flagged)
    if predictions:
        record_reveal(context["request"].actor, HIGHLIGHTS_SUBJECT, [chart.pk])
    return {"marks": marks, "predictions": [(prediction.model.phenotype, prediction) for prediction in predictions]}
