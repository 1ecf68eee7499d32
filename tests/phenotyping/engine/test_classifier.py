import pytest

from phenotyping.engine.api import Classifier, EngineError
from tests.support.engine import flip_one_bit


def test_a_model_survives_a_round_trip_through_storage(fit):
    data = fit.classifier.to_bytes()
    assert Classifier.from_bytes(data).to_bytes() == data


def test_a_stored_model_contains_no_patient_id(fit):
    assert b"patient" not in fit.classifier.to_bytes()


def test_damaged_bytes_and_other_formats_are_rejected(get_fit, vectors):
    data = get_fit("cnn", "words").classifier.to_bytes()
    for damaged in (b"", b"not a model", data[:-1], flip_one_bit(data), vectors.to_bytes()):
        with pytest.raises(EngineError, match="damaged"):
            Classifier.from_bytes(damaged)
