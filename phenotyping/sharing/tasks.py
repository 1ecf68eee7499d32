"""The job handlers that import and recalibrate a shared model. After a crash, each reuses the model that it stored."""

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.queries import find_phenotype
from annotations.phenotypes.scales import AnswerScale
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.records.scope import NoteScope
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import ModelArtifact, TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.classifiers.samples import load_training_sample, refresh_metrics
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.concepts.vocabularies import get_or_create_vocabulary, load_vocabulary
from phenotyping.engine.api import Bundle, recalibrate_model
from phenotyping.scoring.tasks.predictions import score_unscored_charts
from phenotyping.sharing.coverage import describe_coverage
from phenotyping.sharing.importing import list_study_differences, parse_bundle
from phenotyping.training.actions import activate_model, mark_model_ready, prune_predictions
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.activation import apply_stored_target

RECALIBRATED_SUFFIX = ", recalibrated"
FIELDS_KEPT_BY_RECALIBRATION = (
    *("phenotype", "definition", "kind", "input", "settings"),
    *("note_scope", "vocabulary", "card", "validated"),
)


@convert_engine_errors()
def run_model_import(run: JobRun) -> None:
    """Handle IMPORT_MODEL_JOB."""
    model = run.job.trained_models.first() or _create_imported_model(run)
    remarks = [f"At import: {difference}" for difference in list_study_differences(model)]
    _score_and_activate(run, model, remarks)


@convert_engine_errors()
def run_recalibration(run: JobRun) -> None:
    """Handle RECALIBRATE_JOB. It fits the calibration and threshold on the training set, and reads no test label."""
    model = run.job.trained_models.first() or _create_recalibrated_model(run)
    _score_and_activate(run, model, remarks=[])


def _create_imported_model(run: JobRun) -> TrainedModel:
    study = run.job.study
    actor = run.job.actor
    with run.open_upload() as file:
        bundle, card = parse_bundle(file.read())
    recipe = Recipe(bundle.kind, bundle.input)
    vocabulary = get_or_create_vocabulary(study) if recipe.capabilities.needs_concepts else None
    if vocabulary and not bundle.words:
        _validate_concept_overlap(bundle, vocabulary)
    card["remarks"] = [*bundle.preprocessing_differences, *describe_coverage(study, bundle, vocabulary)]
    with run.transaction():
        phenotype = find_phenotype(study, card["phenotype"]) or create_phenotype(
            actor=actor, name=card["phenotype"], text=card["definition"], scale=AnswerScale.parse(card["scale"])
        )
        model = TrainedModel.objects.create(
            phenotype=phenotype,
            definition=phenotype.current_definition,
            job=run.job,
            title=f"Shared {recipe.title[0].lower()}{recipe.title[1:]}",
            kind=bundle.kind,
            input=bundle.input,
            settings={},
            note_scope=NoteScope(card["note_types"], card["hours"]).to_json(),
            vocabulary=vocabulary,
            threshold=bundle.threshold,
            card=card,
        )
        ModelArtifact.objects.create(model=model, weights=bundle.weights)
        record_event(actor, "model.imported", phenotype=phenotype.name)
    return model


def _validate_concept_overlap(bundle: Bundle, vocabulary: StudyVocabulary) -> None:
    if load_vocabulary(vocabulary.pk).concepts.keys().isdisjoint(bundle.concept_ids):
        raise UserError(
            "None of this model's concepts is in this study's vocabulary, so it would find nothing. "
            "Import the vocabulary that it was trained with, and then import the model again."
        )


def _create_recalibrated_model(run: JobRun) -> TrainedModel:
    original = get_ready_models(run.job.study).get(pk=run.job.arguments["model"])
    score_unscored_charts(ProgressStage(run, "Scoring the labelled charts", 0, 0.2), [original], only_labelled=True)
    sample = load_training_sample(original)
    weights, threshold = recalibrate_model(
        bytes(original.artifact.weights), sample.probabilities, sample.labels, sample.weights
    )
    with run.transaction():
        model = TrainedModel.objects.create(
            job=run.job,
            title=original.title.removesuffix(RECALIBRATED_SUFFIX) + RECALIBRATED_SUFFIX,
            threshold=threshold,
            **{name: getattr(original, name) for name in FIELDS_KEPT_BY_RECALIBRATION},
        )
        ModelArtifact.objects.create(model=model, weights=weights)
    return model


def _score_and_activate(run: JobRun, model: TrainedModel, remarks: list[str]) -> None:
    score_unscored_charts(ProgressStage(run, "Scoring and highlighting every chart"), [model])
    with run.transaction():
        lock_study(run.job.study)
        mark_model_ready(model)
        refresh_metrics(model)
        target_sentence = apply_stored_target(model) if model.validated else ""
        activate_model(actor=run.job.actor, model=model)
        prune_predictions(model.phenotype)
        caveat = ", before any validation here" if model.needs_validation else ""
        report = [f"{model} became active{caveat}.", *remarks]
        if target_sentence:
            report.append(target_sentence)
        run.finish(report)
