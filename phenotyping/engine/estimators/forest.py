"""A random forest on n-grams, which scikit-learn fits and which is stored as flat arrays of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from phenotyping.engine.arrays import Float32Array, FloatArray, Int32Array
from phenotyping.engine.base import FeatureWeight
from phenotyping.engine.estimators.ngrams.counting import FeatureCounts
from phenotyping.engine.estimators.ngrams.estimator import NgramEstimator, get_feature_setting_specs
from phenotyping.engine.estimators.ngrams.parameters import TfidfParameters
from phenotyping.engine.limits import MAX_TREE_DEPTH, MAX_TREES
from phenotyping.engine.serialization.validation import validate_array, validate_condition
from phenotyping.engine.setting_specs import BooleanSetting, NumberSetting, SettingSpecs

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

    from phenotyping.engine.estimators.ngrams.features import DesignMatrix
    from phenotyping.engine.estimators.training_data import TrainingData

LEAF = -1
MAX_CHUNK_CELLS = 2**22  # Bounds the memory of the dense arrays in `compute_logits`.


@dataclass(frozen=True)
class ForestParameters(TfidfParameters):
    """One forest per fold. Its "logit" is the trees' mean positive fraction, and its intercept that of the roots."""

    STORAGE_KEYS = TfidfParameters.STORAGE_KEYS | {
        "roots": "roots",
        "children": "children",
        "split_features": "splits",
        "split_thresholds": "cuts",
        "positive_fractions": "shares",
        "importances": "importances",
    }

    roots: Int32Array  # [folds, trees]
    children: Int32Array  # [nodes, 2]: for values up to the threshold and above it, or LEAF
    split_features: Int32Array  # [nodes], or LEAF
    split_thresholds: FloatArray  # [nodes]
    positive_fractions: Float32Array  # [nodes]
    importances: Float32Array  # [features, folds]

    def validate(self) -> None:
        super().validate()
        validate_array(self.positive_fractions, "leaves", np.float32, (None,), 0, 1)
        node_count = len(self.positive_fractions)
        feature_count = len(self.ngrams)
        validate_array(self.roots, "roots", np.int32, (self.fold_count, range(1, MAX_TREES + 1)), 0, node_count - 1)
        validate_array(self.children, "branches", np.int32, (node_count, 2), LEAF, node_count - 1)
        validate_array(self.split_features, "splits", np.int32, (node_count,), LEAF, feature_count - 1)
        validate_array(self.split_thresholds, "split thresholds", np.float64, (node_count,))
        validate_array(self.importances, "importances", np.float32, (feature_count, self.fold_count), 0, 1)
        self._validate_tree_structure()

    def compute_logits(self, counts: FeatureCounts, fold_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Attribute the change in positive fraction at each split to its feature, if the chart contains that."""
        # One extra entry with value 0 stands for every feature that a chart lacks.
        absent_entry = len(counts.charts)
        values = np.append(self.get_feature_values(counts), np.float32(0))
        contributions = np.zeros(len(values))
        logits = (fold_weights * self.intercepts).sum(1)
        chunk_size = max(MAX_CHUNK_CELLS // max(len(self.ngrams), self.roots.size), 1)
        for start in range(0, len(logits), chunk_size):
            chunk = slice(start, start + chunk_size)
            entries = np.arange(*np.searchsorted(counts.charts, [chunk.start, chunk.stop]))
            entry_table = np.full((len(logits[chunk]), len(self.ngrams)), absent_entry, np.int32)
            entry_table[counts.charts[entries] - start, counts.features[entries]] = entries
            self._descend_trees(entry_table, values, fold_weights[chunk], logits[chunk], contributions)
        return logits, contributions[:absent_entry]

    def _descend_trees(
        self,
        entry_table: Int32Array,
        values: Float32Array,
        fold_weights: FloatArray,
        logits: FloatArray,
        contributions: FloatArray,
    ) -> None:
        """Move each chart down every tree, one level at a time, adding to `logits` and `contributions` in place.

        `entry_table` [charts, features] holds indices into `values` and `contributions`.
        """
        tree_count = self.roots.shape[1]
        charts, folds = np.nonzero(fold_weights)
        nodes = self.roots[folds].ravel()
        tree_weights = fold_weights[charts, folds].repeat(tree_count) / tree_count
        charts = charts.repeat(tree_count)
        while (is_internal := self.split_features[nodes] != LEAF).any():
            charts = charts[is_internal]
            nodes = nodes[is_internal]
            tree_weights = tree_weights[is_internal]
            entries = entry_table[charts, self.split_features[nodes]]
            children = self.children[nodes, (values[entries] > self.split_thresholds[nodes]).view(np.int8)]
            changes = (self.positive_fractions[children] - self.positive_fractions[nodes]) * tree_weights
            logits += np.bincount(charts, changes, len(logits))
            np.add.at(contributions, entries, changes)
            nodes = children

    def _validate_tree_structure(self) -> None:
        is_leaf = self.split_features == LEAF
        validate_condition(((self.children == LEAF) == is_leaf[:, None]).all(), "a branch leads nowhere")
        # If no node is referenced twice, no cycle is reachable from a root and the loop below visits each node once.
        references = np.concatenate([self.roots.ravel(), self.children[self.children != LEAF]])
        validate_condition((np.bincount(references) <= 1).all(), "its trees have a cycle or share a node")
        level = self.roots.ravel()
        for _ in range(MAX_TREE_DEPTH + 1):
            level = self.children[level[~is_leaf[level]]].ravel()
        validate_condition(not len(level), f"a tree is more than {MAX_TREE_DEPTH} deep")


class RandomForest(NgramEstimator[ForestParameters]):
    title = "Random forest"
    summary = "Averages many decision trees, each grown on a sample of the charts."
    parameters_class = ForestParameters

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        return {
            **get_feature_setting_specs(input),
            "trees": NumberSetting(100, 1, MAX_TREES),
            "depth": NumberSetting(30, 1, MAX_TREE_DEPTH, (8, 15, 30, 60)),
            "leaf_size": NumberSetting(2, 1, 1000, (1, 2, 4, 8)),
            "feature_share": NumberSetting(0.1, 0.001, 1, (0.02, 0.05, 0.1, 0.3)),
            "balanced": BooleanSetting(False),
        }

    def fit_parameters(self, data: TrainingData) -> ForestParameters:
        from phenotyping.engine.estimators.ngrams.features import DesignMatrix

        design = DesignMatrix(data)
        seed = data.context.seed
        forests = [self._build_forest(seed).fit(matrix, labels) for matrix, labels in design.iterate_folds()]
        return _flatten_forests(forests, design)

    def list_features(self, fold_weights: FloatArray) -> list[FeatureWeight]:
        """Return the features that any tree splits on, by descending Gini importance."""
        features = self.parameters.rank_features(self.parameters.importances @ fold_weights)
        return [feature for feature in features if feature.weight > 0]

    def _build_forest(self, seed: int) -> RandomForestClassifier:
        from sklearn.ensemble import RandomForestClassifier

        from phenotyping.engine.parallel import get_thread_count

        return RandomForestClassifier(
            n_estimators=self.settings["trees"],
            max_depth=self.settings["depth"],
            min_samples_leaf=self.settings["leaf_size"],
            max_features=self.settings["feature_share"],
            class_weight="balanced" if self.settings["balanced"] else None,
            random_state=seed % 2**32,
            n_jobs=get_thread_count(),
        )


def _flatten_forests(forests: Sequence[RandomForestClassifier], design: DesignMatrix) -> ForestParameters:
    """Concatenate the nodes of all trees of the folds' `forests`."""
    trees = [estimator.tree_ for forest in forests for estimator in forest.estimators_]
    node_counts = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *node_counts[:-1]])
    children = np.concatenate([np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees])
    is_leaf = children[:, 0] < 0
    positive_fractions = np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float32)
    importances = np.stack([forest.feature_importances_ for forest in forests], axis=1)
    return ForestParameters(
        **design.get_tfidf_fields(np.arange(design.feature_count)),
        intercepts=positive_fractions[roots].reshape(len(forests), -1).mean(1),
        roots=roots.reshape(len(forests), -1).astype(np.int32),
        children=np.where(is_leaf[:, None], LEAF, children + roots.repeat(node_counts)[:, None]).astype(np.int32),
        split_features=np.where(is_leaf, LEAF, np.concatenate([tree.feature for tree in trees])).astype(np.int32),
        split_thresholds=np.concatenate([tree.threshold for tree in trees]),
        positive_fractions=positive_fractions,
        importances=importances[: design.feature_count].clip(0, 1).astype(np.float32),
    )
