from phenotyping.corrections.models import Correction
from tests.access.roles import ADMIN, READERS

ROLES_BY_URL_NAMES = [
    (READERS, "keywords await-matches api-keywords-matches"),
    (ADMIN, "change-keywords await-related api-keywords-change api-keywords-related"),
    (READERS, "correct model-corrections api-corrections-list api-corrections-detail api-corrections-effects"),
    (ADMIN, "corrections undo-correction api-corrections-undo"),  # and, to undo it, the correction's author
]


def create_objects(study, chart):
    phenotype, author = study.phenotypes.first(), study.members.get(user__username="bystander").user
    correction = Correction.objects.create(
        phenotype=phenotype,
        definition=phenotype.current_definition,
        chart=chart,
        note=chart.notes.get(),
        start=0,
        end=6,
        is_evidence=True,
        author=author,
    )
    return {"keyword": phenotype.pk, "correction": correction.pk}
