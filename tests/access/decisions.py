ROLES_BY_URL_NAMES = [
    ({"senior"}, "decisions amend-decisions undo-decisions"),
    ({"senior"}, "api-decisions-list api-decisions-detail api-decisions-amend api-decisions-undo"),
]


def create_objects(study, chart):
    decision = chart.labels.filter(source="adjudication").first()
    return {"decision": decision.pk if decision else 0}
