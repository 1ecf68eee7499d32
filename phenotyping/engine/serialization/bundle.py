"""The bundle: one file with a model and its model card, for sharing between installations."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phenotyping.engine.base import SharingPolicy
from phenotyping.engine.classifier import Classifier
from phenotyping.engine.concepts import extractor
from phenotyping.engine.errors import EngineError
from phenotyping.engine.inputs.names import INPUT_TITLES, has_concepts, has_words
from phenotyping.engine.preprocessing import tokenizer
from phenotyping.engine.preprocessing.symbols import get_concept_id
from phenotyping.engine.registry import get_estimator_class
from phenotyping.engine.serialization import storage
from phenotyping.engine.serialization.validation import validate_condition

BUNDLE_VERSION = 1
MAX_BUNDLE_BYTES = 64 * 2**20
MAX_MANIFEST_BYTES = 2**20
MAX_CARD_DEPTH = 16

# Stored names, like the keys of the manifest. Changing one makes existing bundles unreadable.
BUNDLE_FORMAT = "model bundle"
MANIFEST_KEY = "manifest"
MODEL_KEY = "model"


@dataclass(frozen=True)
class Bundle:
    weights: bytes  # For `Classifier.from_bytes`
    card: dict[str, Any]  # Untrusted: the sender can put anything here.
    kind: str
    input: str
    threshold: float
    concept_ids: list[str]
    words: list[str]
    preprocessing_differences: list[str]  # One sentence for each step whose version differs from the local one


def write_bundle(weights: bytes, card: dict[str, Any], *, threshold: float | None = None) -> bytes:
    """Return the bundle of a stored model. A `threshold`, such as one that an admin set, replaces the model's own."""
    classifier = Classifier.from_bytes(weights)
    if threshold is not None:
        classifier = replace(classifier, calibration=classifier.calibration._replace(threshold=threshold))
    manifest = {
        "version": BUNDLE_VERSION,
        "card": card,
        "preprocessing": _get_preprocessing_versions(classifier.input),
        "threshold": classifier.calibration.threshold,
    }
    arrays = {MANIFEST_KEY: storage.encode_json(manifest), MODEL_KEY: np.frombuffer(classifier.to_bytes(), np.uint8)}
    data = storage.dump_arrays(arrays, format_name=BUNDLE_FORMAT)
    read_bundle(data)  # Enforces the sharing policy, and rejects anything else that the recipient would reject.
    return data


def read_bundle(data: bytes) -> Bundle:
    """Parse untrusted `data`, and raise `EngineError` unless it is a valid bundle of a model that may be shared."""
    if len(data) > MAX_BUNDLE_BYTES:
        raise EngineError(f"A model bundle may be at most {MAX_BUNDLE_BYTES // 2**20} MB, and this is larger.")
    arrays = storage.load_arrays(data, format_name=BUNDLE_FORMAT)
    card, sender_versions = _parse_manifest(arrays)
    weights = arrays[MODEL_KEY].tobytes()
    classifier = Classifier.from_bytes(weights)
    _validate_sharing(classifier)

    symbols = classifier.estimator.symbols
    words = [] if classifier.input == "chars" else [symbol for symbol in symbols if not get_concept_id(symbol)]
    return Bundle(
        weights=weights,
        card=card,
        kind=classifier.kind,
        input=classifier.input,
        threshold=classifier.calibration.threshold,
        concept_ids=sorted(set(map(get_concept_id, symbols)) - {""}),
        words=sorted(words),
        preprocessing_differences=[
            f"The model was made with another version of the {step}, so it may read these notes differently."
            for step, version in _get_preprocessing_versions(classifier.input).items()
            if sender_versions.get(step) != version
        ],
    )


def _parse_manifest(arrays: storage.NamedArrays) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the model card and the sender's preprocessing versions."""
    has_manifest = MANIFEST_KEY in arrays and arrays[MANIFEST_KEY].nbytes <= MAX_MANIFEST_BYTES
    validate_condition(has_manifest, "its card is missing or too long")
    manifest = storage.decode_json(arrays[MANIFEST_KEY], format_name=BUNDLE_FORMAT)
    version = manifest.get("version")
    if isinstance(version, int) and version > BUNDLE_VERSION:
        raise EngineError("This bundle was written by a later version of ChartReview. Upgrade to read it.")
    has_expected_keys = arrays.keys() == {MANIFEST_KEY, MODEL_KEY}
    validate_condition(version == BUNDLE_VERSION and has_expected_keys, "its bundle has the wrong parts")
    card = manifest.get("card")
    versions = manifest.get("preprocessing")
    if not isinstance(card, dict) or not isinstance(versions, dict) or not _is_storable_json(card, MAX_CARD_DEPTH):
        raise EngineError("The model is damaged: its card cannot be read.")
    return card, versions


def _get_preprocessing_versions(input: str) -> dict[str, int]:
    versions = {"tokeniser": tokenizer.TOKENIZER_VERSION}
    if has_concepts(input):
        versions["extractor"] = extractor.EXTRACTOR_VERSION
    return versions


def _validate_sharing(classifier: Classifier) -> None:
    """Raise `EngineError` if the model may not be shared, or stores symbols that its policy does not allow."""
    policy = classifier.capabilities.sharing
    if policy is SharingPolicy.NEVER:
        name = f"{get_estimator_class(classifier.kind).title} on {INPUT_TITLES[classifier.input].lower()}"
        if not has_words(classifier.input):
            raise EngineError(f"{name} cannot be shared.")
        raise EngineError(
            f"{name} cannot be shared, because it learns from every word of the notes, and those can include names. "
            "Share a model of concepts or characters, or a sparse-logistic one whose features have been vetted."
        )
    symbols = classifier.estimator.symbols
    if classifier.input == "chars":
        validate_condition(all(len(symbol) == 1 for symbol in symbols), "it holds more than an alphabet")
    elif policy is SharingPolicy.FREE:
        validate_condition(all(map(get_concept_id, symbols)), "it holds more than concepts")
    classifier.estimator.validate_for_sharing()


def _is_storable_json(value: object, max_depth: int) -> bool:
    """Return whether a database accepts `value` as JSON: bounded depth, finite numbers and well-formed text."""
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return max_depth > 0 and all(_is_storable_json(item, max_depth - 1) for item in items)
    if isinstance(value, str):
        return storage.is_storable_text(value)
    return not isinstance(value, float) or math.isfinite(value)
