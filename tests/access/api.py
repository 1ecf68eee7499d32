from tests.access.roles import ADMIN, EVERYONE, LEADS, RATERS, READERS

ROLES_BY_URL_NAMES = [
    (EVERYONE | {"outsider"}, "tokens revoke-token api-reference"),
    (RATERS, "api-rounds-mine api-rounds-leave api-overruled-list"),
    (READERS, "api-charts-list api-charts-detail api-charts-attributions api-scores-list"),
    (LEADS, "api-agreements-list api-agreements-detail api-agreements-charts"),
    (ADMIN, "api-members-list api-members-detail api-members-invite api-events-list api-phenotypes-rate-again"),
]
ADMIN_WRITES = {"api-members-list": "post", "api-members-detail": "put"}
BLINDING_EXEMPT_URLS = {
    "api-rounds-leave": "It ends the blinding.",
    "api-schema": "It reads nothing from the database.",
}


def create_objects(study, chart):
    return {"agreement": study.phenotypes.first().pk}
