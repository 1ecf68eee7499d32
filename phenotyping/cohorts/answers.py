"""The answer for a chart and phenotype: its label, or else a reviewer's decision, or else the model's flag."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.labels.models import LabelSource
from annotations.phenotypes.models import Phenotype
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.models import Study
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.cohorts.models import get_decision_name
from phenotyping.cohorts.queries import get_effective_reviews, get_non_review_labels
from phenotyping.statistics.thresholds import reaches_threshold

# By chart id and phenotype id. A missing key gives an empty answer.
type ResolvedAnswers = defaultdict[tuple[int, int], ResolvedAnswer]


class HumanDecision(NamedTuple):
    present: bool
    source: str
    person: str | None
    """The reviewer's username. It is None for a label, whose authors only seniors and admins may see."""


@dataclass(slots=True)
class ResolvedAnswer:
    """Everything known about one chart and phenotype. `export.ANSWER_COLUMNS` and the API publish these names."""

    label: HumanDecision | None = None
    review: HumanDecision | None = None
    model: TrainedModel | None = None
    """The active model, if it has scored the chart and does more than rank."""
    probability: float | None = None

    @property
    def decision(self) -> HumanDecision | None:
        return self.label or self.review

    @property
    def flagged(self) -> bool | None:
        if self.model is None or self.probability is None:
            return None
        return reaches_threshold(self.probability, self.model.threshold)

    @property
    def present(self) -> bool | None:
        return self.decision.present if self.decision else self.flagged

    @property
    def decided_by(self) -> str | None:
        if self.decision:
            return "person"
        return "model" if self.model else None

    @property
    def source(self) -> str | None:
        if self.decision:
            return self.decision.source
        return str(self.model) if self.model else None

    @property
    def person(self) -> str | None:
        return self.decision.person if self.decision else None

    @property
    def model_version(self) -> int | None:
        return self.model.version if self.model else None

    @property
    def validated(self) -> bool | None:
        return not self.model.needs_validation if self.model else None

    @property
    def threshold(self) -> float | None:
        return self.model.threshold if self.model else None

    @property
    def model_outdated(self) -> bool | None:
        return self.model.is_outdated if self.model else None

    @property
    def review_decision(self) -> str | None:
        """The reviewer's decision, even if a label outranks it."""
        return get_decision_name(self.review.present) if self.review else None

    @property
    def reviewer(self) -> str | None:
        return self.review.person if self.review else None


def resolve_answers(study: Study, chart_ids: Collection[int], phenotypes: Sequence[Phenotype]) -> ResolvedAnswers:
    """Load the answers for `chart_ids` and `phenotypes`. The caller must apply blinding and record the reveal."""
    answers: ResolvedAnswers = defaultdict(ResolvedAnswer)
    lookups = {"chart__in": ValueList(chart_ids), "phenotype__in": phenotypes}

    labels = get_non_review_labels(study).filter(**lookups)
    for chart_id, phenotype_id, positive, source in labels.values_list("chart", "phenotype", "positive", "source"):
        answers[chart_id, phenotype_id].label = HumanDecision(bool(positive), source, None)

    reviews = get_effective_reviews(study).filter(**lookups)
    review_rows = reviews.values_list("chart", "phenotype", "positive", "reviewer__username")
    for chart_id, phenotype_id, positive, username in review_rows:
        answers[chart_id, phenotype_id].review = HumanDecision(bool(positive), LabelSource.REVIEW.value, username)

    models = get_ready_models(study).filter(active=True, ranks_only=False, phenotype__in=phenotypes).in_bulk()
    predictions = Prediction.objects.filter(model__in=models, chart__in=ValueList(chart_ids))
    # In any other order, SQLite would read all of each model's predictions.
    prediction_rows = predictions.order_by("model_id", "chart_id").values_list("chart", "model", "probability")
    for chart_id, model_id, probability in prediction_rows:
        answer = answers[chart_id, models[model_id].phenotype_id]
        answer.model = models[model_id]
        answer.probability = probability
    return answers


def get_answered_chart_ids(answers: ResolvedAnswers) -> set[int]:
    return {chart_id for (chart_id, _), answer in answers.items() if answer.decided_by}
