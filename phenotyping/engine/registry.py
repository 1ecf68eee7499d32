"""The registry of estimators."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

from phenotyping.engine.base import Capabilities, Estimator
from phenotyping.engine.errors import EngineError
from phenotyping.engine.inputs.names import INPUT_TITLES, has_concepts

RULE_KIND = "rules"

# The keys are the kinds, in display order. They are stored in the database and in models, so they never change.
ESTIMATOR_PATHS = {
    "cnn": "phenotyping.engine.estimators.seeded_cnn.estimator:SeededCnn",
    "paper-cnn": "phenotyping.engine.estimators.paper_cnn.estimator:PaperCnn",
    "average": "phenotyping.engine.estimators.pooling.estimator:AveragePoolingNetwork",
    "maxpool": "phenotyping.engine.estimators.pooling.estimator:MaxPoolingNetwork",
    "average-maxpool": "phenotyping.engine.estimators.pooling.estimator:AverageMaxPoolingNetwork",
    "logistic": "phenotyping.engine.estimators.linear:Logistic",
    "sparse-logistic": "phenotyping.engine.estimators.linear:SparseLogistic",
    "naive-bayes": "phenotyping.engine.estimators.linear:NaiveBayes",
    "forest": "phenotyping.engine.estimators.forest:RandomForest",
    RULE_KIND: "phenotyping.engine.estimators.rule:RuleBaseline",
}


def get_estimator_class(kind: str) -> type[Estimator]:
    if kind not in ESTIMATOR_PATHS:
        raise EngineError(f"There is no model called {kind}. Choose from {', '.join(ESTIMATOR_PATHS)}.")
    estimator_class: type[Estimator] = resolve_name(ESTIMATOR_PATHS[kind])
    return estimator_class


def list_estimators() -> dict[str, type[Estimator]]:
    """Return the estimator classes by kind, in display order."""
    return {kind: get_estimator_class(kind) for kind in ESTIMATOR_PATHS}


def get_capabilities(kind: str, input: str = "words") -> Capabilities:
    return replace(get_estimator_class(kind).get_capabilities(input), needs_concepts=has_concepts(input))


def list_kinds(predicate: Callable[[Capabilities], bool]) -> list[str]:
    """Return the kinds whose capabilities satisfy `predicate` on at least one input."""
    return [
        kind
        for kind, estimator_class in list_estimators().items()
        if any(predicate(get_capabilities(kind, input)) for input in estimator_class.inputs)
    ]


def validate_kind_and_input(kind: str, input: str) -> None:
    estimator_class = get_estimator_class(kind)
    if input not in INPUT_TITLES:
        raise EngineError(f"There is no input called {input}. Choose from {', '.join(INPUT_TITLES)}.")
    if input not in estimator_class.inputs:
        reason = ": it ignores their order, which is all they say" if input == "chars" else ""
        alternatives = [name for name, other_class in list_estimators().items() if input in other_class.inputs]
        raise EngineError(f"{kind} cannot read {input}{reason}. Use {' or '.join(alternatives)}.")
