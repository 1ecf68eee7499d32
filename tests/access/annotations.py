from tests.access.roles import ADMIN, EVERYONE, LEADS, RATERS, READERS

ROLES_BY_URL_NAMES = [
    (EVERYONE, "phenotypes api-phenotypes-list api-phenotypes-detail"),
    (READERS, "api-labels-list api-labels-detail"),
    (RATERS, "label worksheet save-draft submit put-off my-ratings overruled leave-round"),
    (RATERS, "api-worksheets-next api-worksheets-detail api-worksheets-draft api-worksheets-submit"),
    (RATERS, "api-worksheets-put-off"),
    ({"senior"}, "adjudicate api-disputes-next api-disputes-decide"),
    (LEADS, "agreement phenotype-agreement agreement-cell chart-history api-ratings-list api-ratings-detail"),
    (ADMIN, "new-phenotype edit-phenotype rate-again rounds new-round change-round"),
    (ADMIN, "remove-phenotype restore-phenotype api-phenotypes-change edit-round delete-round"),
    (ADMIN, "admit-candidate retry-round api-rounds-admit api-rounds-retry"),
    (ADMIN, "api-rounds-list api-rounds-detail api-rounds-change"),
]
ADMIN_WRITES = {"api-labels-list": "post", "api-phenotypes-list": "post", "api-phenotypes-detail": "put"}
BLINDING_EXEMPT_URLS = {
    **dict.fromkeys(["label", "api-worksheets-next"], "They hand the rater the chart itself."),
    "leave-round": "It ends the blinding.",
}
