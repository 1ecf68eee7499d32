from phenotyping.active_learning.models import ActiveLearningRound, LearningCurve
from phenotyping.prevalence.models import Survey
from tests.access.roles import ADMIN

ROLES_BY_URL_NAMES = [
    (ADMIN, "new-active-round pick-again api-steerings-list api-steerings-detail api-steerings-pick"),
    (ADMIN, "learning-curve api-curves-list api-curves-detail"),
    (ADMIN, "new-survey preview-survey survey api-surveys-list api-surveys-detail api-surveys-preview"),
]


def create_objects(study, chart):
    survey = Survey.objects.create(
        round=study.rounds.first(), phenotype=study.phenotypes.first(), model_version=1, threshold=0.5, by_patient=True
    )
    survey.frame.create(chart=chart, last_note_id=chart.last_note_id, score=0.9, band=0, known=True)
    points = [{"labels": 48, "cases": 16, "average_precision": {"value": 0.9, "low": 0.8, "high": 1}}]
    curve = LearningCurve.objects.create(
        model=survey.phenotype.trained_models.get(active=True), points=points, picked=0
    )
    return {
        "survey": survey.pk,
        "steering": ActiveLearningRound.objects.create(round=survey.round).pk,
        "curve": curve.pk,
    }
