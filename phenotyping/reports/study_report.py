"""The contents of the study report: totals, settings and metrics, and never note text, an id or a person's name."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from annotations.agreement.report import AgreementReport, get_first_ratings
from annotations.labels.models import Label
from annotations.labels.queries import LabelCount, count_labels_by_phenotype, get_open_disputes, get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import get_all_phenotypes
from annotations.phenotypes.scales import UNUSABLE_ANSWER
from annotations.rating.models import Submission
from annotations.rounds.models import RoundItem, RoundPurpose
from chartreview.lib.web.downloads import TableRows
from chartreview.notes.models import Split
from chartreview.notes.queries import get_published_charts, get_published_notes
from chartreview.records.queries import count_encounters_without_notes
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_flagging_models
from phenotyping.evaluation.models import EvaluationState, TestSetEvaluation
from phenotyping.evaluation.queries import get_evaluations
from phenotyping.evaluation.results import ModelResults
from phenotyping.prevalence.methods import describe_survey_methods
from phenotyping.prevalence.queries import get_surveys
from phenotyping.prevalence.results import SurveyResults
from phenotyping.statistics.metrics import unpack_estimate

# The steps of the chart flow, by field of `ChartFlow`. The titles are also the keys in the API's response.
FLOW_STEP_TITLES = {
    "notes": "Notes imported",
    "patients": "Patients with notes",
    "charts": "Charts",
    "encounters_without_notes": "Encounters without notes, which are in no figure",
    "drawn_charts": "Charts drawn for main rounds",
    "rated_charts": "Charts rated",
    "unusable_charts": "Charts flagged as unusable by a rater",
    "open_disputes": "Disputes still open",
    "undeterminable_labels": "Questions excluded as undeterminable",
    "training_charts": "Labelled charts in the training share",
    "test_charts": "Labelled charts in the test share",
}


@dataclass(frozen=True)
class ChartFlow:
    """The count at each step from import to labelling."""

    notes: int
    patients: int
    charts: int
    encounters_without_notes: int
    drawn_charts: int
    rated_charts: int
    unusable_charts: int
    open_disputes: int
    undeterminable_labels: int
    training_charts: int
    test_charts: int

    @property
    def counts_by_title(self) -> dict[str, int]:
        return {title: getattr(self, field) for field, title in FLOW_STEP_TITLES.items()}

    @property
    def table(self) -> TableRows:
        return [["step", "count"], *map(list, self.counts_by_title.items())]


@dataclass
class PhenotypeSection:
    phenotype: Phenotype
    label_count: LabelCount
    model: TrainedModel | None
    """The active model."""
    evaluations: list[TestSetEvaluation]

    @property
    def evaluation_count(self) -> int:
        return len(self.evaluations)

    @property
    def current_evaluation(self) -> TestSetEvaluation | None:
        """The latest evaluation of the active model at its current threshold and under the current meaning."""
        current = [evaluation for evaluation in self.evaluations if evaluation.state == EvaluationState.CURRENT]
        return current[-1] if current else None

    @cached_property
    def agreement(self) -> AgreementReport:
        return AgreementReport(self.phenotype, get_first_ratings(self.phenotype))

    @cached_property
    def results(self) -> list[ModelResults]:
        """The active model's results on the training set, and then those of `current_evaluation` if there is one."""
        if self.model is None:
            return []
        results = [ModelResults.load(self.model)]
        if self.current_evaluation:
            results.append(ModelResults.load(self.model, self.current_evaluation))
        return results


@dataclass
class StudyReport:
    study: Study

    @cached_property
    def models(self) -> list[TrainedModel]:
        return list(get_flagging_models(self.study))

    @property
    def labels(self) -> QuerySet[Label]:
        """The settled labels of the phenotypes that are not retired."""
        return get_settled_labels(self.study).filter(phenotype__retired=False)

    @cached_property
    def sections(self) -> list[PhenotypeSection]:
        """One for each phenotype that is not retired."""
        label_counts = count_labels_by_phenotype(self.study)
        models = {model.phenotype_id: model for model in self.models}
        return [
            PhenotypeSection(phenotype, label_counts[phenotype.pk], models.get(phenotype.pk), evaluations)
            for phenotype, evaluations in self._evaluations.items()
            if not phenotype.retired
        ]

    @property
    def retired_phenotypes(self) -> dict[Phenotype, int]:
        """Each retired phenotype with its number of test-set evaluations."""
        return {
            phenotype: len(evaluations) for phenotype, evaluations in self._evaluations.items() if phenotype.retired
        }

    @cached_property
    def chart_flow(self) -> ChartFlow:
        study = self.study
        charts = get_published_charts(study)
        main_round_items = RoundItem.objects.filter(round__study=study, round__purpose=RoundPurpose.MAIN)
        rated_charts = Submission.objects.filter(chart__study=study, is_counted=True).values("chart").distinct()
        current_labels = Label.objects.filter(phenotype__study=study, phenotype__retired=False, current=True)
        labelled_charts = self.labels.values("chart").distinct()
        return ChartFlow(
            notes=get_published_notes(study).count(),
            patients=charts.values("patient").distinct().count(),
            charts=charts.count(),
            encounters_without_notes=count_encounters_without_notes(study),
            drawn_charts=main_round_items.values("chart").distinct().count(),
            rated_charts=rated_charts.count(),
            unusable_charts=rated_charts.filter(ratings__answer=UNUSABLE_ANSWER).count(),
            open_disputes=get_open_disputes(study).count(),
            undeterminable_labels=current_labels.filter(positive=None).count(),
            training_charts=labelled_charts.filter(chart__patient__split=Split.TRAIN).count(),
            test_charts=labelled_charts.filter(chart__patient__split=Split.TEST).count(),
        )

    @cached_property
    def prevalences(self) -> list[tuple[SurveyResults, str]]:
        """Each survey's results and methods paragraph. Unfinished rounds are omitted, since a rater may read this."""
        unfinished_rounds = self.study.rounds.filter(open=True, items__remaining__gt=0)
        surveys = get_surveys(self.study).exclude(round__in=unfinished_rounds).filter(phenotype__retired=False)
        return [(results, describe_survey_methods(results)) for results in map(SurveyResults, surveys)]

    @property
    def agreement_table(self) -> TableRows:
        rows: TableRows = [
            ["phenotype", "labels", "present", "rated_twice", "fleiss_kappa", "low", "high", "test_looks"]
        ]
        for section in self.sections:
            kappa = section.agreement.fleiss_kappa
            label_cells = [section.label_count.total, section.label_count.positive]
            kappa_cells = [kappa.n, *unpack_estimate(kappa.estimate)]
            rows.append([section.phenotype.name, *label_cells, *kappa_cells, section.evaluation_count])
        return rows

    @cached_property
    def _evaluations(self) -> dict[Phenotype, list[TestSetEvaluation]]:
        """Every phenotype, including retired ones, with its test-set evaluations."""
        phenotypes = get_all_phenotypes(self.study).select_related("definition", "study")
        evaluations: dict[Phenotype, list[TestSetEvaluation]] = {phenotype: [] for phenotype in phenotypes}
        for evaluation in get_evaluations(self.study):
            evaluations.setdefault(evaluation.phenotype, []).append(evaluation)
        return evaluations
