from chartreview.studies.access import build_operator
from phenotyping.cohorts.actions.cohorts import save_cohort
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeCondition, PhenotypeStatus
from phenotyping.cohorts.models import Review
from tests.access.roles import ADMIN, READERS

ROLES_BY_URL_NAMES = [
    (READERS, "search cohorts new-cohort preview-cohort cohort edit-cohort export-cohort review api-search-list"),
    (READERS, "delete-cohort api-cohorts-list api-cohorts-detail api-cohorts-charts api-cohorts-export"),
    (READERS, "api-reviews-list api-reviews-detail api-reviews-training"),
    (ADMIN, "let-reviews-train refill-cohort api-cohorts-refill api-reviews-undo"),  # and the author
]
ADMIN_WRITES = {"api-reviews-training": "put"}


def create_objects(study, chart):
    """A cohort whose first page has the chart, since that is the only one to have been reviewed."""
    phenotype, reviewer = study.phenotypes.first(), study.members.get(user__username="bystander").user
    review = Review.objects.create(
        chart=chart,
        phenotype=phenotype,
        definition=phenotype.current_definition,
        positive=True,
        reviewer=reviewer,
        last_note_id=chart.last_note_id,
    )
    criteria = CohortCriteria((PhenotypeCondition(phenotype.pk, PhenotypeStatus.CONFIRMED),))
    return {
        "cohort": save_cohort(actor=build_operator(study), name="Confirmed", criteria=criteria).pk,
        "review": review.pk,
    }
