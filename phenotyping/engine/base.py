"""The `Estimator` protocol that every kind of model implements, and the types in its signatures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.documents import Resources
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.hints import Hints
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.serialization.storage import NamedArrays
from phenotyping.engine.setting_specs import SettingSpecs

if TYPE_CHECKING:  # These modules import torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch, SymbolEncoder
    from phenotyping.engine.inputs.corpus import Corpus


class SharingPolicy(Enum):
    """Whether a trained model may leave the study in a bundle."""

    NEVER = auto()
    AFTER_VETTING = auto()  # Once an admin has read its features, and it has been refitted on those that they kept
    FREE = auto()


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What an estimator needs and supports on one input. Callers test these, never the estimator's kind."""

    is_trainable: bool = True  # If False, it has no stored weights and is built from its settings.
    reads_notes: bool = True  # If False, it uses structured data only.
    handles_folds: bool = False  # If False, a `FoldEnsemble` fits one instance per cross-validation fold.
    needs_embeddings: bool = False  # It needs the study's word vectors to be trained.
    references_embeddings: bool = False  # It stores no copy of those vectors, so it needs the same ones to score.
    needs_concepts: bool = False  # The registry sets this from the input.
    accepts_hints: bool = False
    accepts_feature_list: bool = False  # It can be refitted on `FitContext.allowed_features`.
    detects_assertions: bool = False  # Its symbols are tagged as affirmed, negated or family history.
    has_attributions: bool = False  # It implements `explain`.
    has_gradients: bool = False  # It supports integrated gradients and saliency.
    sharing: SharingPolicy = SharingPolicy.NEVER


class FeatureWeight(NamedTuple):
    name: str
    weight: float
    concept: str = ""
    negated: bool = False


class LearnedThreshold(NamedTuple):
    """A model's evidence of the form "`name` `operator` `cut` `unit`"."""

    name: str
    synonyms: tuple[str, ...]
    operator: str  # "<", "<=", ">" or ">="
    cut: float
    unit: str
    weight: float
    is_stated: bool  # The cut is a keyword's, and was not learned from labels.


class ProgressCallback(Protocol):
    def __call__(self, fraction: float, *, epoch: int = 0, loss: float | None = None) -> None:
        """Report the `fraction` of training that is done, and the latest `loss` in `epoch`. It raises to cancel."""


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """The arguments of `Estimator.fit` other than charts, labels and weights. Sequences have one item per chart."""

    resources: Resources
    corpus: Corpus  # Caches encoded charts from one phenotype to the next.
    patients: Sequence[str]
    patient_groups: Sequence[str]  # Like `patients`, but patients with near-duplicate charts share a value.
    folds: IndexArray  # The fold that holds out each chart
    fold_count: int  # The last fold holds out no chart if the protocol has a refit.
    min_feature_patients: int  # A feature of fewer patient groups must not be learned.
    allowed_features: Collection[str] | None  # Concept ids on the "dictionary" input, and otherwise feature names
    hints: Hints
    seed: int
    report_progress: ProgressCallback

    def iterate_training_rows(self) -> Iterator[IndexArray]:
        """Yield the indices of each fold's training charts, and report progress after each fold."""
        for fold in range(self.fold_count):
            yield np.flatnonzero(self.folds != fold)
            self.report_progress((fold + 1) / self.fold_count)


class Estimator(Protocol):
    """A binary classifier of charts. Splitting, calibration, highlighting and storage are done by its callers.

    A new estimator subclasses this, sets `title` and `summary`, implements `fit`, `decision_function`, `to_arrays` and
    `from_arrays`, and is listed in `registry.ESTIMATOR_PATHS`. The web process imports its module, which must
    therefore import torch and scikit-learn only inside functions.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]] = ("words",)  # Keys of `INPUT_TITLES`

    input: str
    settings: Mapping[str, Any]  # Empty after `from_arrays`
    symbols: Sequence[str] = ()  # Every word, character or concept that the fitted estimator stores
    fold_count: int = 1

    def __init__(self, input: str, settings: Mapping[str, Any]) -> None:
        self.input = input
        self.settings = settings

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        return Capabilities()

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        """Return the settings by name. The names are stored, and their order determines a random search's draws."""
        return {}

    def fit(self, charts: ChartBatch, labels: BoolArray, *, sample_weight: FloatArray, context: FitContext) -> Self:
        """Fit to `labels`. `sample_weight` may be ignored, because calibration also corrects for sampling."""
        raise NotImplementedError

    def prepare(self, resources: Resources, encoder: SymbolEncoder) -> Self:
        """Return an instance that is ready to score batches from several threads. This one must not be modified."""
        return self

    def decision_function(self, charts: ChartBatch) -> FloatArray:
        """Return an uncalibrated logit per chart. With `handles_folds`, weight the folds by `charts.fold_weights`."""
        raise NotImplementedError

    def explain(self, charts: ChartBatch) -> Explanation:
        """Return the logits with the text spans that contribute to them. The default attributes nothing."""
        return Explanation.from_logits(self.decision_function(charts))

    def predict_out_of_fold(self, charts: ChartBatch, context: FitContext) -> ModelOutput:
        """Return the output for the `charts` of `fit`, whose `fold_weights` select the fold that held each out."""
        return self.prepare(context.resources, context.corpus.encoder).explain(charts).output

    def list_features(self, fold_weights: FloatArray) -> list[FeatureWeight] | None:
        """Return every stored feature by descending weight, or None if the model has no per-feature weights."""
        return None

    def list_thresholds(self, fold_weights: FloatArray) -> list[LearnedThreshold]:
        """Return the thresholds on measurements by descending weight."""
        return []

    def to_arrays(self) -> NamedArrays:
        """Return the fitted state other than `symbols`. The names are stored as safetensors keys."""
        raise NotImplementedError

    @classmethod
    def from_arrays(cls, input: str, arrays: NamedArrays, symbols: list[str]) -> Self:
        """Invert `to_arrays`. The data is untrusted: raise `EngineError` unless it is safe to score with."""
        raise NotImplementedError

    def validate_for_sharing(self) -> None:
        """Raise `EngineError` if this particular model must not be shared, whatever its `SharingPolicy`."""
        return
