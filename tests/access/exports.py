from tests.access.roles import ADMIN

ROLES_BY_URL_NAMES = [(ADMIN, "export api-exports-list api-exports-download")]
