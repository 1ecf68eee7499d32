from tests.access.roles import ADMIN, READERS

ROLES_BY_URL_NAMES = [
    (ADMIN, "import-phenotypes api-phenotypes-import api-phenotypes-templates edit-derived-terms"),
    (READERS, "try-note derived-terms api-terms-list"),
]
ADMIN_WRITES = {"api-terms-list": "post"}
