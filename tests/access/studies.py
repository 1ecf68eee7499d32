from tests.access.roles import ADMIN, EVERYONE

ROLES_BY_URL_NAMES = [
    (EVERYONE | {"outsider", "nobody"}, "sign-in sign-out setup invitation health api-schema"),
    (EVERYONE | {"outsider", "nobody"}, "sign-in-code provider provider-callback invitation-provider activity"),
    (EVERYONE | {"outsider"}, "studies all-studies password second-factor connect api-study-list"),
    (EVERYONE, "home api-study-detail"),
    (ADMIN, "audit members set-roles invite jobs job-progress cancel-job"),
    (ADMIN, "reset-second-factor require-second-factor who-saw sightings api-sightings-list"),
    (ADMIN, "api-members-reset-second-factor api-members-require-second-factor"),
    (ADMIN, "api-jobs-list api-jobs-detail api-jobs-cancel"),
    (ADMIN | {"outsider"}, "new-study"),
    (set(), "adopt-study"),
]
BLINDING_EXEMPT_URLS = {"sign-out": "It would end the walk."}


def create_objects(study, chart):
    return {"patient": chart.patient_id}
