"""A study's current labels and open disputes."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from annotations.labels.models import Dispute, Label
from chartreview.lib.intervals import IntervalEstimate, compute_wilson_interval
from chartreview.studies.models import Study


class LabelCount(NamedTuple):
    total: int = 0
    positive: int = 0

    @property
    def prevalence(self) -> IntervalEstimate:
        return compute_wilson_interval(self.positive, self.total)


def get_settled_labels(study: Study) -> QuerySet[Label]:
    """Return the current labels that say present or absent, without those that a senior found undeterminable."""
    return Label.objects.filter(phenotype__study=study, current=True, positive__isnull=False)


def get_open_disputes(study: Study) -> QuerySet[Dispute]:
    return Dispute.objects.filter(phenotype__study=study, phenotype__retired=False, open=True)


def count_labels_by_phenotype(study: Study) -> dict[int, LabelCount]:
    """Count the settled labels by phenotype id. A phenotype without labels maps to zero counts."""
    rows = (
        get_settled_labels(study)
        .values_list("phenotype")
        .annotate(total_count=Count("pk"), positive_count=Count("pk", filter=Q(positive=True)))
    )
    counts = {phenotype_id: LabelCount(total, positive) for phenotype_id, total, positive in rows}
    return defaultdict(LabelCount, counts)
