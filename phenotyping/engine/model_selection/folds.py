"""Stratified assignment of patients to cross-validation folds."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.errors import TooFewLabelsError
from phenotyping.engine.limits import MIN_PATIENTS_PER_CLASS

NO_FOLD = -1  # Of a chart or patient that no fold holds out


class SplitProtocol(NamedTuple):
    """How the training set is split. With a `fixed_fold_count`, fold 0 alone is the validation set."""

    fixed_fold_count: int | None = None
    has_refit: bool = False  # Whether one more model is fitted on all folds together

    def get_validation_mask(self, folds: IndexArray) -> BoolArray:
        return np.asarray((folds == 0) | (self.fixed_fold_count is None))

    def get_ensemble_weights(self, folds: IndexArray) -> FloatArray:
        """Return the weight of each fold's model, including any refit, for a chart that was not trained on."""
        model_count = int(folds.max()) + 1 + self.has_refit
        if self.fixed_fold_count is None:
            return np.full(model_count, 1 / model_count)
        return np.asarray(np.eye(model_count)[-1 if self.has_refit else 0])


# The test set is 20% of the patients and never reaches the engine, so an eighth of the rest is 10% and a quarter 20%.
SPLIT_PROTOCOLS = {"cv": SplitProtocol(), "70/10/20": SplitProtocol(8), "60/20/20": SplitProtocol(4, has_refit=True)}


def assign_folds(
    patients: Sequence[str],
    contents: Sequence[Hashable],
    labels: Sequence[bool],
    *,
    count: int,
    seed: int,
    patient_groups: Mapping[str, str] | None = None,
) -> dict[str, int]:
    """Return each patient's fold, given the patient, content and label of each chart.

    Patients who share a content or a value of `patient_groups` are in one fold. There are fewer than `count` folds if
    that is necessary for every fold to have both labels.
    """
    patient_groups = patient_groups or {}
    group_contents = [frozenset([name]) for name in patient_groups.values()]  # Unequal to any chart's content
    components = _find_components([*patients, *patient_groups], [*contents, *group_contents])
    positive_patients = {patient for patient, label in zip(patients, labels, strict=True) if label}
    negative_patients = {patient for patient, label in zip(patients, labels, strict=True) if not label}
    positive = _get_class_components(positive_patients, components, class_name="positive")
    negative = _get_class_components(negative_patients, components, class_name="negative")

    # In this order the positive components are consecutive and so are the negative ones, so round-robin stratifies.
    generator = np.random.default_rng(seed % 2**63)
    order = []
    for stratum in (positive - negative, positive & negative, negative - positive):
        order.extend(generator.permutation(sorted(stratum)).tolist())
    fold_count = min(count, len(positive), len(negative))
    folds = {component: index % fold_count for index, component in enumerate(order)}
    return {patient: folds[component] for patient, component in components.items()}


def _get_class_components(patients: set[str], components: Mapping[str, int], *, class_name: str) -> set[int]:
    """Return the components of one class's `patients`, or raise `TooFewLabelsError` if they cannot be split."""
    if len(patients) < MIN_PATIENTS_PER_CLASS:
        raise TooFewLabelsError(
            f"Training needs at least {MIN_PATIENTS_PER_CLASS} {class_name} patients, "
            f"and the labels have {len(patients)}."
        )
    class_components = {components[patient] for patient in patients}
    if len(class_components) < 2:
        raise TooFewLabelsError(f"The {class_name} patients all share copies of a chart, so they count as one.")
    return class_components


def _find_components(patients: Sequence[str], contents: Sequence[Hashable]) -> dict[str, int]:
    """Return each patient's connected component, where equal `contents` link patients. This is union-find."""
    nodes = {patient: node for node, patient in enumerate(dict.fromkeys(patients))}
    parents = list(nodes.values())

    def find_root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    first_nodes: dict[Hashable, int] = {}
    for patient, content in zip(patients, contents, strict=True):
        first_node = first_nodes.setdefault(content, nodes[patient])
        parents[find_root(nodes[patient])] = find_root(first_node)
    return {patient: find_root(node) for patient, node in nodes.items()}
