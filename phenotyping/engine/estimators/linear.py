"""Linear models on n-grams, which scikit-learn fits and which are stored as their coefficients."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray
from phenotyping.engine.base import Capabilities, FeatureWeight, SharingPolicy
from phenotyping.engine.estimators.ngrams.counting import FeatureCounts
from phenotyping.engine.estimators.ngrams.estimator import NgramEstimator, get_feature_setting_specs
from phenotyping.engine.estimators.ngrams.parameters import TfidfParameters
from phenotyping.engine.inputs.names import has_words
from phenotyping.engine.serialization.validation import validate_array
from phenotyping.engine.setting_specs import BooleanSetting, NumberSetting, SettingSpecs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from phenotyping.engine.estimators.training_data import TrainingData

MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class LinearParameters(TfidfParameters):
    STORAGE_KEYS = TfidfParameters.STORAGE_KEYS | {"coefficients": "coefficients"}

    coefficients: Float32Array  # [features, folds]

    def validate(self) -> None:
        super().validate()
        validate_array(self.coefficients, "coefficients", np.float32, (len(self.ngrams), self.fold_count))

    def compute_logits(self, counts: FeatureCounts, fold_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        coefficients = (self.coefficients[counts.features] * fold_weights[counts.charts]).sum(1)
        contributions = self.get_feature_values(counts) * coefficients
        intercepts = (fold_weights * self.intercepts).sum(1)
        return intercepts + np.bincount(counts.charts, contributions, len(fold_weights)), contributions


class LinearEstimator(NgramEstimator[LinearParameters]):
    parameters_class = LinearParameters
    is_sparse: ClassVar[bool] = False  # A sparse model stores only the features with a non-zero coefficient.

    @abstractmethod
    def fit_fold(self, matrix: csr_array, labels: BoolArray) -> tuple[FloatArray, float]:
        """Return one fold's coefficients and intercept."""

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        return replace(super().get_capabilities(input), accepts_feature_list=True)

    def fit_parameters(self, data: TrainingData) -> LinearParameters:
        from phenotyping.engine.estimators.ngrams.features import DesignMatrix

        # A chart's norm depends on all of its features, including those that a sparse model must not store.
        design = DesignMatrix(data, normalize=not self.is_sparse)
        fold_models = [self.fit_fold(matrix, labels) for matrix, labels in design.iterate_folds()]
        columns, intercepts = zip(*fold_models, strict=True)
        coefficients = np.stack(columns, axis=1).astype(np.float32)[: design.feature_count]
        features = np.flatnonzero(coefficients.any(1)) if self.is_sparse else np.arange(design.feature_count)
        return LinearParameters(
            **design.get_tfidf_fields(features),
            intercepts=np.array(intercepts, np.float32),
            coefficients=coefficients[features],
        )

    def list_features(self, fold_weights: FloatArray) -> list[FeatureWeight]:
        return self.parameters.rank_features(self.parameters.coefficients @ fold_weights)


class Logistic(LinearEstimator):
    """Logistic regression with an L2 penalty, or an L1 penalty if `is_sparse`."""

    title = "Logistic regression"
    summary = "Gives every word, phrase or concept a weight. The usual baseline."

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        return {
            **get_feature_setting_specs(input),
            "c": NumberSetting(3.0, 0.0001, 10_000, (0.01, 0.1, 1.0, 10.0, 100.0)),
            "balanced": BooleanSetting(True),
        }

    def fit_fold(self, matrix: csr_array, labels: BoolArray) -> tuple[FloatArray, float]:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(
            alpha=1 / self.settings["c"],
            l1_ratio=1 if self.is_sparse else 0,
            solver="newton-cd" if self.is_sparse else "lbfgs",
            class_weight="balanced" if self.settings["balanced"] else None,
            max_iter=MAX_ITERATIONS,
        )
        model.fit(matrix, labels)
        return model.coef_[0], model.intercept_[0]


class SparseLogistic(Logistic):
    title = "Sparse logistic regression"
    summary = "Keeps a short list of features that a person can read. A strong baseline."
    is_sparse = True

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        capabilities = super().get_capabilities(input)
        return replace(capabilities, sharing=SharingPolicy.AFTER_VETTING) if has_words(input) else capabilities

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        return {
            **get_feature_setting_specs(input, ngrams=2, tfidf=True),
            "c": NumberSetting(0.2, 0.0001, 10_000, (0.03, 0.1, 0.3, 1.0, 3.0)),
            "balanced": BooleanSetting(True),
        }


class NaiveBayes(LinearEstimator):
    """Multinomial naive Bayes, whose log odds are linear in the features."""

    title = "Naive Bayes"
    summary = "Adds up how much commoner each feature is in positive charts than in negative ones."

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        return {
            **get_feature_setting_specs(input),
            "smoothing": NumberSetting(0.3, 0.0001, 100, (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)),
        }

    def fit_fold(self, matrix: csr_array, labels: BoolArray) -> tuple[FloatArray, float]:
        from sklearn.naive_bayes import MultinomialNB

        model = MultinomialNB(alpha=self.settings["smoothing"]).fit(matrix, labels)
        return np.diff(model.feature_log_prob_, axis=0)[0], np.diff(model.class_log_prior_)[0]
