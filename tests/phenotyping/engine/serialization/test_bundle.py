"""Bundles that must be rejected. Each has a valid checksum unless the checksum is the defect."""

import pickle

import numpy as np
import pytest

from phenotyping.engine.api import Classifier, EngineError, read_bundle, write_bundle
from phenotyping.engine.estimators.cnn import estimator as cnn_estimator
from phenotyping.engine.serialization import bundle, storage
from tests.support.engine import flip_one_bit, replace_parameters

EXTREME_VALUES = {"f": (np.nan, np.inf, -60_000), "i": (-5, 2**31 - 1, 0, 1)}


def build_unvalidated_bundle(weights, **manifest_changes):
    manifest = {"version": bundle.BUNDLE_VERSION, "card": {}, "preprocessing": {}} | manifest_changes
    arrays = {"manifest": storage.encode_json(manifest), "model": np.frombuffer(weights, np.uint8)}
    return storage.dump_arrays(arrays, format_name="model bundle")


def replace_first_item(array, value):
    changed = array.copy()
    changed.flat[:1] = value
    return changed


def iterate_corruptions(array):
    """Yield versions of `array` with a wrong shape, type or value."""
    yield from (array[None], array.astype(np.int64), np.zeros_like(array))
    if array.ndim:
        yield from (array[:0], array[..., :-1], np.concatenate([array, array]))
    for value in EXTREME_VALUES.get(array.dtype.kind, ()):
        yield replace_first_item(array, value)


@pytest.fixture
def classifier(get_fit):
    return get_fit("forest", "concepts").classifier


def test_damaged_files_and_other_formats_are_rejected(classifier):
    data = write_bundle(classifier.to_bytes(), {})
    for damaged in (b"", b"\xff" * 99, data[:-1], flip_one_bit(data), classifier.to_bytes(), pickle.dumps({})):
        with pytest.raises(EngineError, match="damaged"):
            read_bundle(damaged)


def test_an_oversized_bundle_is_neither_read_nor_written(classifier, monkeypatch):
    data = write_bundle(classifier.to_bytes(), {})
    monkeypatch.setattr(bundle, "MAX_BUNDLE_BYTES", len(data) - 1)
    with pytest.raises(EngineError, match="at most"):
        read_bundle(data)
    with pytest.raises(EngineError, match="at most"):
        write_bundle(classifier.to_bytes(), {})


@pytest.mark.parametrize(
    ("manifest_changes", "message"),
    [
        ({"version": bundle.BUNDLE_VERSION + 1}, "later version"),
        ({"version": "1"}, "wrong parts"),
        ({"card": []}, "card"),
        ({"card": {"name": "a\0b"}}, "card"),
        ({"card": {"auroc": float("nan")}}, "card"),
        ({"card": {"definition": "x" * bundle.MAX_MANIFEST_BYTES}}, "too long"),
    ],
)
def test_an_invalid_manifest_is_rejected_with_the_reason(classifier, manifest_changes, message):
    with pytest.raises(EngineError, match=message):
        read_bundle(build_unvalidated_bundle(classifier.to_bytes(), **manifest_changes))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["paper-cnn", "average-maxpool", "logistic", "forest"])
def test_any_corrupt_array_is_rejected_or_still_gives_a_probability(get_fit, examples, score_chart, kind):
    arrays = storage.load_arrays(get_fit(kind, "concepts").classifier.to_bytes(), format_name="model")
    rejected_keys = set()
    for key, array in arrays.items():
        for corrupt_array in iterate_corruptions(array):
            corrupt_model = storage.dump_arrays({**arrays, key: corrupt_array}, format_name="model")
            try:
                weights = read_bundle(build_unvalidated_bundle(corrupt_model)).weights
            except EngineError:
                rejected_keys.add(key)
            else:
                assert 0 <= score_chart(Classifier.from_bytes(weights), examples[0].chart).probability <= 1
    assert rejected_keys == arrays.keys() - {"fingerprint"}


def test_a_stored_model_cannot_be_of_a_kind_that_is_not_trainable(classifier):
    arrays = storage.load_arrays(classifier.to_bytes(), format_name="model")
    header = storage.encode_json({"kind": "rules", "input": "words", "symbols": []})
    with pytest.raises(EngineError, match="kind or input is unknown"):
        read_bundle(build_unvalidated_bundle(storage.dump_arrays({**arrays, "header": header}, format_name="model")))


def test_a_tree_with_a_cycle_is_rejected(classifier):
    cyclic = replace_parameters(classifier, children=replace_first_item(classifier.estimator.parameters.children, 0))
    with pytest.raises(EngineError, match="cycle"):
        read_bundle(build_unvalidated_bundle(cyclic.to_bytes()))


@pytest.mark.parametrize(("input", "message"), [("concepts", "more than concepts"), ("chars", "more than an alphabet")])
def test_a_word_among_concepts_or_characters_is_rejected(get_fit, input, message):
    classifier = get_fit("cnn", input).classifier
    edited = replace_parameters(classifier, symbols=["smith", *classifier.estimator.symbols[1:]])
    with pytest.raises(EngineError, match=message):
        read_bundle(build_unvalidated_bundle(edited.to_bytes()))


def test_a_cnn_with_too_many_taps_is_rejected(get_fit, monkeypatch):
    classifier = get_fit("cnn", "chars").classifier
    monkeypatch.setattr(cnn_estimator, "MAX_SHARED_TAPS", len(classifier.estimator.parameters.taps) - 1)
    with pytest.raises(EngineError, match="too large"):
        read_bundle(build_unvalidated_bundle(classifier.to_bytes()))
