"""Cross-validated training and calibration of any estimator."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.base import Estimator, FitContext, SharingPolicy
from phenotyping.engine.classifier import Classifier
from phenotyping.engine.derived_terms import derive_terms
from phenotyping.engine.documents import ChartDocuments, Document, Resources
from phenotyping.engine.errors import EngineError, TooFewLabelsError
from phenotyping.engine.hints import DerivedTerm, Hints
from phenotyping.engine.inputs.chart_batch import ChartBatch, Encoding
from phenotyping.engine.inputs.corpus import Corpus
from phenotyping.engine.limits import MIN_FEATURE_PATIENTS, MIN_SHARED_PATIENTS
from phenotyping.engine.model_selection.calibration import PRIOR_CALIBRATION, Calibration, ModelOutput
from phenotyping.engine.model_selection.fold_ensemble import get_multifold_class
from phenotyping.engine.model_selection.folds import NO_FOLD, SPLIT_PROTOCOLS, assign_folds
from phenotyping.engine.registry import get_capabilities, get_estimator_class, validate_kind_and_input

MAX_LOSS_CURVE_POINTS = 40
FIT_PROGRESS_FRACTION = 0.95  # The rest is out-of-fold prediction and calibration.


@dataclass(frozen=True)
class TrainingExample:
    chart: ChartDocuments
    patient: str
    positive: bool
    weight: float = 1.0  # The inverse sampling probability, which weights the calibration and the threshold
    group: str | None = None  # Shared by patients with near-duplicate charts, who then count as one patient


@dataclass(frozen=True)
class FitResult:
    classifier: Classifier
    folds: dict[str, int]  # The fold that scores each patient. It held them out, unless they have a confirmed passage.
    probabilities: list[float]  # Calibrated and out of fold, in the order of the examples
    is_validation: list[bool]  # Whether metrics may be computed on each example
    losses: list[float]  # Empty for an estimator without epochs
    derived_terms: Sequence[DerivedTerm] = ()

    @property
    def is_validated(self) -> bool:
        """Whether it was cross-validated. If not, `probabilities` are in-sample and scores only rank the charts."""
        return any(self.is_validation)

    @property
    def threshold(self) -> float:
        return self.classifier.calibration.threshold


# Any model with hints trains on this if there are no examples, so that no later step has to handle empty arrays.
_EMPTY_EXAMPLE = TrainingExample([Document("")], patient="", positive=False)


class _Split(NamedTuple):
    """The assignment of one phenotype's examples to folds."""

    patient_folds: dict[str, int]
    example_folds: IndexArray
    is_validation: BoolArray
    ensemble_weights: FloatArray

    @property
    def fold_count(self) -> int:
        return len(self.ensemble_weights)


class _ProgressRecorder:
    """A `ProgressCallback` that forwards to `on_progress` and records the losses."""

    def __init__(self, on_progress: Callable[[float, float | None], None]) -> None:
        self._on_progress = on_progress
        self._losses_by_epoch: defaultdict[int, list[float]] = defaultdict(list)

    def __call__(self, fraction: float, *, epoch: int = 0, loss: float | None = None) -> None:
        if loss is not None:
            self._losses_by_epoch[epoch].append(loss)
        self._on_progress(FIT_PROGRESS_FRACTION * fraction, loss)

    def get_loss_curve(self) -> list[float]:
        """Return the mean loss of each epoch, or of each run of epochs if there are too many."""
        epoch_losses = [np.mean(losses) for losses in self._losses_by_epoch.values()]
        if not epoch_losses:
            return []
        runs = np.array_split(epoch_losses, min(len(epoch_losses), MAX_LOSS_CURVE_POINTS))
        return [float(run.mean()) for run in runs]


class Trainer:
    """Fits one estimator configuration to one phenotype after another, and encodes each chart only once."""

    def __init__(self, *, kind: str, input: str, settings: Mapping[str, Any], resources: Resources, seed: int) -> None:
        validate_kind_and_input(kind, input)
        self._kind = kind
        self._input = input
        self._settings = settings
        self._resources = resources
        self._seed = seed
        self._capabilities = get_capabilities(kind, input)
        if not self._capabilities.is_trainable:
            raise EngineError(f"{kind} cannot be trained.")
        if self._capabilities.needs_embeddings:
            resources.require_vectors()
        self._estimator_class = get_multifold_class(get_estimator_class(kind), input)
        self._encoding = Encoding.from_capabilities(input, self._capabilities, resources)
        self._corpus = Corpus(self._encoding, resources)

    def fit(
        self,
        examples: Sequence[TrainingExample],
        on_progress: Callable[[float, float | None], None],
        allowed_features: Collection[str] | None = None,
        hints: Hints | None = None,
        *,
        allow_unvalidated: bool = False,
    ) -> FitResult:
        """Split `examples` into folds, fit the estimator, and calibrate its out-of-fold logits.

        `on_progress` takes the fraction done and the latest loss, and may raise to cancel. `allowed_features` holds
        the concept ids of the "dictionary" input, or else the names of the features that the model may keep.

        Too few `examples` to cross-validate raise `TooFewLabelsError`. With `allow_unvalidated`, an estimator that
        accepts hints is instead fitted once on all of them, even if there are none.
        """
        self._validate_allowed_features(allowed_features)
        example_count = len(examples)
        examples = examples or [_EMPTY_EXAMPLE]
        split = self._split_examples(examples, allow_unvalidated=allow_unvalidated)
        charts = ChartBatch([example.chart for example in examples])
        labels = np.array([example.positive for example in examples], bool)
        weights = np.array([example.weight for example in examples], float)
        progress = _ProgressRecorder(on_progress)
        context = self._build_context(examples, split, allowed_features, hints, progress)

        estimator = self._estimator_class(self._input, self._settings)
        estimator.fit(charts, labels, sample_weight=weights, context=context)
        output = _predict_out_of_fold(estimator, charts, context)
        calibration = _calibrate_output(output, labels, weights, split.is_validation)
        on_progress(1.0, None)

        shared_vectors = self._encoding.shared_vectors
        fingerprint = shared_vectors.fingerprint if shared_vectors else b""
        return FitResult(
            classifier=Classifier(self._kind, estimator, calibration, split.ensemble_weights, fingerprint),
            folds=_get_scoring_folds(split, context.hints),
            probabilities=calibration.predict_proba(output).tolist()[:example_count],
            is_validation=split.is_validation.tolist()[:example_count],
            losses=progress.get_loss_curve(),
            derived_terms=context.hints.derived_terms or (),
        )

    def _validate_allowed_features(self, allowed_features: Collection[str] | None) -> None:
        if self._input == "dictionary":
            if not allowed_features:
                raise EngineError("The dictionary is empty. Add concepts to it, or train on all concepts.")
        elif allowed_features is not None and not self._capabilities.accepts_feature_list:
            raise EngineError("Only a linear model can be refitted on chosen features.")

    def _split_examples(self, examples: Sequence[TrainingExample], *, allow_unvalidated: bool) -> _Split:
        protocol = SPLIT_PROTOCOLS[self._settings["protocol"]]
        fold_count = protocol.fixed_fold_count or self._settings["folds"]
        try:
            patient_folds = assign_example_folds(examples, count=fold_count, seed=self._seed)
        except TooFewLabelsError:
            if not (allow_unvalidated and self._capabilities.accepts_hints):
                raise
            return _Split({}, np.full(len(examples), NO_FOLD), np.zeros(len(examples), bool), np.ones(1))
        folds = np.array([patient_folds[example.patient] for example in examples])
        return _Split(patient_folds, folds, protocol.get_validation_mask(folds), protocol.get_ensemble_weights(folds))

    def _build_context(
        self,
        examples: Sequence[TrainingExample],
        split: _Split,
        allowed_features: Collection[str] | None,
        hints: Hints | None,
        progress: _ProgressRecorder,
    ) -> FitContext:
        is_private = self._capabilities.sharing is SharingPolicy.NEVER
        return FitContext(
            resources=self._resources,
            corpus=self._corpus,
            patients=[example.patient for example in examples],
            patient_groups=[example.group or example.patient for example in examples],
            folds=split.example_folds,
            fold_count=split.fold_count,
            min_feature_patients=MIN_FEATURE_PATIENTS if is_private else MIN_SHARED_PATIENTS,
            allowed_features=None if allowed_features is None else set(allowed_features),
            hints=self._resolve_hints(hints),
            seed=self._seed,
            report_progress=progress,
        )

    def _resolve_hints(self, hints: Hints | None) -> Hints:
        """Return the hints that the estimator may use, with their derived terms."""
        if not (hints and self._capabilities.accepts_hints):
            return Hints()
        if hints.derived_terms is None:
            return replace(hints, derived_terms=derive_terms(hints, self._resources))
        return replace(
            hints, derived_terms=[term for term in hints.derived_terms if term.text not in hints.removed_terms]
        )


def assign_example_folds(examples: Sequence[TrainingExample], *, count: int, seed: int) -> dict[str, int]:
    """Return each patient's fold. Patients who share a group or an identical chart share a fold."""
    patients = [example.patient for example in examples]
    labels = [example.positive for example in examples]
    texts = [tuple(note.text for note in example.chart if note.text) for example in examples]
    # Charts without text are not copies of each other, so each gets its index as a unique content.
    contents = [chart_texts or index for index, chart_texts in enumerate(texts)]
    groups = {example.patient: example.group for example in examples if example.group}
    return assign_folds(patients, contents, labels, count=count, seed=seed, patient_groups=groups)


def _predict_out_of_fold(estimator: Estimator, charts: ChartBatch, context: FitContext) -> ModelOutput:
    """Evaluate equation 20 with all of each chart's weight on the fold that held it out, or on the only fold."""
    fold_weights = np.eye(context.fold_count)[context.folds]
    return estimator.predict_out_of_fold(charts.with_fold_weights(fold_weights), context)


def _calibrate_output(
    output: ModelOutput, labels: BoolArray, weights: FloatArray, is_validation: BoolArray
) -> Calibration:
    """Fit equations 21 to 23 on the validation charts, if there are any."""
    if not is_validation.any():
        return PRIOR_CALIBRATION
    output = output.select(is_validation)
    labels = labels[is_validation]
    weights = weights[is_validation]
    return Calibration.fit(output.logits, labels, weights).fit_non_affirmed_floor(output, labels, weights)


def _get_scoring_folds(split: _Split, hints: Hints) -> dict[str, int]:
    """Return each patient's fold, moving one with a confirmed passage to a fold that learned it, to show its effect."""
    confirmed_patients = {passage.patient for passage in hints.confirmed}
    return {
        patient: (fold + 1) % split.fold_count if patient in confirmed_patients else fold
        for patient, fold in split.patient_folds.items()
    }
