"""The worker's side of `scoring.posted_text`."""

import json
from collections import defaultdict
from typing import Any

from chartreview.jobs.runner import JobRun
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel
from phenotyping.concepts.mentions import get_extractor
from phenotyping.engine.api import Document, Resources, pack_mentions, unpack_highlights
from phenotyping.engine.worker_api import ChartScore, Scorer
from phenotyping.scoring.posted_text import list_text_models
from phenotyping.scoring.tasks.documents import DocumentLoader, load_classifier
from phenotyping.scoring.tasks.threads import limit_thread_count


@convert_engine_errors()
def run_text_scoring(run: JobRun) -> None:
    """Handle SCORE_TEXT_JOB, by replacing the job's staged text with its scores as JSON."""
    limit_thread_count()
    with run.open_upload() as file:
        text = file.read().decode()
    models = list_text_models(run.job.study)
    models_by_loader = defaultdict(list)
    for model in models:
        models_by_loader[DocumentLoader.for_model(model)].append(model)
    scores: dict[TrainedModel, ChartScore] = {}
    for document_loader, loader_models in models_by_loader.items():
        run.report_progress("Scoring", len(scores) / len(models))
        scores |= _score_text(text, loader_models, document_loader.resources)
    results = [_serialize_score(model, scores[model]) for model in models]
    with run.transaction():
        run.finish(["Scored a posted text."])  # Deletes the staged text.
        run.job.chunks.create(data=json.dumps(results).encode())  # Holds offsets, and none of the text.


def _score_text(text: str, models: list[TrainedModel], resources: Resources) -> dict[TrainedModel, ChartScore]:
    classifiers = [classifier for classifier, _ in map(load_classifier, models)]
    chart = [_build_document(text, resources)]
    no_held_out_folds = [[None]] * len(models)
    scores_by_model = Scorer(classifiers, resources).score([chart], no_held_out_folds)
    return {model: score for model, [score] in zip(models, scores_by_model, strict=True)}


def _build_document(text: str, resources: Resources) -> Document:
    if resources.vocabulary is None:
        return Document(text)
    [mentions] = get_extractor(resources.vocabulary).extract_batch([text])
    return Document(text, pack_mentions(mentions, resources.vocabulary))


def _serialize_score(model: TrainedModel, score: ChartScore) -> dict[str, Any]:
    return {
        "phenotype": model.phenotype.name,
        "model": model.pk,
        "probability": score.probability,
        "positive": model.flags_score(score.probability),
        "not_validated": model.needs_validation,
        "highlights": [highlight._asdict() for highlight in unpack_highlights(score.highlights)],
    }
