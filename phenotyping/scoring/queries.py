"""Queries of word-level attributions and of the jobs that compute them."""

from django.db.models import QuerySet

from chartreview.jobs.models import Job
from chartreview.notes.models import Chart
from phenotyping.classifiers.models import Attribution, TrainedModel
from phenotyping.scoring.jobs import ATTRIBUTION_JOB


def find_current_attribution(model: TrainedModel, chart: Chart) -> Attribution | None:
    """Return the stored attribution, unless `chart` has gained a note since it was computed."""
    return model.attributions.filter(chart=chart, last_note_id=chart.last_note_id).first()


def get_attribution_jobs(model: TrainedModel, chart: Chart) -> QuerySet[Job]:
    return Job.objects.filter(
        study=chart.study_id, kind=ATTRIBUTION_JOB.name, arguments__model=model.pk, arguments__chart=chart.pk
    )
