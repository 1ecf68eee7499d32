"""Scoring one batch of charts with a group of models, and storing the predictions."""

from django.db.models import Max

from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.exceptions import UserError
from chartreview.notes.queries import get_published_charts
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.engine.api import Classifier, EngineError
from phenotyping.engine.worker_api import Scorer
from phenotyping.scoring.tasks.documents import DocumentLoader, Heartbeat, load_classifier

PREDICTION_COLUMNS = ["model_id", "chart_id", "last_note_id", "probability", "highlights"]

type ChartBatch = list[tuple[int, int, int]]
"""The primary keys of each chart, its patient and its last note."""
type PredictionRows = list[tuple[int, int, int, float, bytes]]
"""Each holds the values of PREDICTION_COLUMNS."""


class DamagedModelError(UserError):
    def __init__(self, model: TrainedModel) -> None:
        super().__init__(
            f"The stored weights of {model} are damaged, so it cannot score new charts. Its earlier predictions are "
            "still shown. Train it again, or make another version active."
        )
        self.model = model


class BatchScorer:
    """Scores batches with a group of models that have equal document loaders."""

    def __init__(self, *model_ids: int) -> None:
        models_by_id = TrainedModel.objects.select_related("phenotype__study").in_bulk(model_ids)
        models = [models_by_id[model_id] for model_id in model_ids]
        self._model_ids = model_ids
        self._document_loader = DocumentLoader.for_model(models[0])
        classifiers, self._patient_folds = zip(*map(_load_intact_classifier, models), strict=True)
        self._max_note_id: int | None = None
        if not self._document_loader.reads_notes:
            # A rule is evaluated once, here. Its prediction must be stale for a chart that gains a note afterwards.
            charts = get_published_charts(self._document_loader.study)
            self._max_note_id = charts.aggregate(max_id=Max("last_note_id"))["max_id"]
        self._scorer = Scorer(classifiers, self._document_loader.resources)

    def score_batch(self, batch: ChartBatch, heartbeat: Heartbeat) -> PredictionRows:
        """Score a training patient's charts with only the fold that held that patient out."""
        heartbeat()
        last_note_ids = {chart_id: min(note_id, self._max_note_id or note_id) for chart_id, _, note_id in batch}
        documents = self._document_loader.load_charts(last_note_ids, heartbeat=heartbeat)
        patient_keys = [str(patient_id) for _, patient_id, _ in batch]
        held_out_folds = [list(map(folds.get, patient_keys)) for folds in self._patient_folds]
        scores_by_model = self._scorer.score(list(documents.values()), held_out_folds, chart_ids=list(documents))
        return [
            (model_id, chart_id, last_note_ids[chart_id], score.probability, score.highlights)
            for model_id, scores in zip(self._model_ids, scores_by_model, strict=True)
            for chart_id, score in zip(documents, scores, strict=True)
        ]


def store_predictions(rows: PredictionRows) -> None:
    """Insert or replace `rows` in sorted order, so that two jobs that score the same charts cannot deadlock."""
    insert_rows(Prediction, PREDICTION_COLUMNS, sorted(rows), unique_columns=["model_id", "chart_id"])


def _load_intact_classifier(model: TrainedModel) -> tuple[Classifier, dict[str, int]]:
    try:
        return load_classifier(model)
    except EngineError as error:
        raise DamagedModelError(model) from error
