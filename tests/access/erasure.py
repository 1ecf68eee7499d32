from tests.access.roles import ADMIN

ROLES_BY_URL_NAMES = [(ADMIN, "removed-patient-sightings")]


def create_objects(study, chart):
    removed_chart = study.removed_charts.create(patient_digest="0" * 32, chart_id=0, imported_at=study.created_at)
    return {"removed_chart": removed_chart.pk}
