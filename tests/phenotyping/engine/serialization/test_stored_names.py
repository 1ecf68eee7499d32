"""The names in stored models, bundles and settings. A failure here means that users' data would become unreadable."""

import hashlib
import json

import numpy as np
import pytest
import safetensors.numpy

from phenotyping.engine.api import HIGHLIGHT_DTYPE, INPUT_TITLES, list_estimators, resolve_settings, write_bundle
from phenotyping.engine.model_selection.calibration import Calibration

COMMON_KEYS = "header calibration unseen_votes fingerprint checksum intercepts"
CNN_KEYS = "vectors shared_count widths senses muted tilt sizes taps biases heads tuned_counts tuned_ids tuned_vectors"
POOLING_SETTINGS = "units epochs batch_size learning_rate vector_rate dropout protocol folds"
SETTING_NAMES = {
    "cnn": "widths filters min_g epochs learning_rate l1 drift_penalty protocol folds",
    "paper-cnn": "widths filters epochs batch_size dropout max_norm protocol folds",
    "average": POOLING_SETTINGS,
    "maxpool": POOLING_SETTINGS,
    "average-maxpool": POOLING_SETTINGS,
    "logistic": "ngrams tfidf c balanced protocol folds",
    "sparse-logistic": "ngrams tfidf c balanced protocol folds",
    "naive-bayes": "ngrams tfidf smoothing protocol folds",
    "forest": "ngrams tfidf trees depth leaf_size feature_share balanced protocol folds",
    "rules": "",
}


@pytest.fixture
def model_bytes(get_fit):
    return get_fit("logistic", "concepts").classifier.to_bytes()


def assert_checksum_has_salt(data, salt):
    arrays = safetensors.numpy.load(data)
    stored_checksum = arrays.pop("checksum").tobytes()
    digest = hashlib.sha256(salt)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    assert stored_checksum == digest.digest()


def test_every_released_kind_and_input_is_registered():
    assert list_estimators().keys() >= SETTING_NAMES.keys()
    assert INPUT_TITLES.keys() >= {"words", "chars", "concepts", "dictionary", "words+concepts"}


@pytest.mark.parametrize(("kind", "expected"), SETTING_NAMES.items())
def test_settings_keep_their_names_and_order(kind, expected):
    assert list(resolve_settings(kind, {})) == expected.split()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("cnn", CNN_KEYS),
        ("maxpool", "ngrams pools vectors centres layers biases heads"),
        ("logistic", "ngrams idf is_normalised coefficients"),
        ("forest", "ngrams idf is_normalised roots children splits cuts shares importances"),
    ],
)
def test_a_model_keeps_its_safetensors_keys(get_fit, kind, expected):
    arrays = safetensors.numpy.load(get_fit(kind, "concepts").classifier.to_bytes())
    assert arrays.keys() == {*COMMON_KEYS.split(), *expected.split()}


def test_a_models_header_keeps_its_keys(model_bytes):
    header = json.loads(safetensors.numpy.load(model_bytes)["header"].tobytes())
    assert header.keys() == {"kind", "input", "symbols"}


def test_the_calibration_keeps_its_order():
    calibration = Calibration.from_array(np.array([2, -1, 0.5, 0.1]))
    assert calibration == Calibration(slope=2, intercept=-1, threshold=0.5, non_affirmed_floor=0.1)


def test_a_bundle_keeps_its_keys(model_bytes):
    arrays = safetensors.numpy.load(write_bundle(model_bytes, {}))
    manifest = json.loads(arrays["manifest"].tobytes())
    assert arrays.keys() == {"manifest", "model", "checksum"}
    assert manifest.keys() == {"version", "card", "preprocessing", "threshold"}
    assert manifest["preprocessing"].keys() == {"tokeniser", "extractor"}


def test_checksums_keep_their_salts(model_bytes, vectors):
    assert_checksum_has_salt(model_bytes, b"model")
    assert_checksum_has_salt(write_bundle(model_bytes, {}), b"model bundle")
    assert_checksum_has_salt(vectors.to_bytes(), b"word vectors")


def test_a_highlight_keeps_its_binary_layout():
    expected = [("note", "<u4"), ("start", "<u4"), ("end", "<u4"), ("weight", "<f4"), ("echo", "|b1")]
    assert HIGHLIGHT_DTYPE.descr == expected
