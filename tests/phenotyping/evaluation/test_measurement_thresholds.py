"""A model's thresholds on measurements, on its page and in the API."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from phenotyping.classifiers.queries import get_active_models
from tests.support.files import build_csv
from tests.support.studies import create_member, import_labels_csv, import_notes_csv, train_models

FRACTIONS = [*range(10, 33), *range(33, 70)] * 2


@pytest.fixture
def echo_operator(operator):
    rows = ([f"n{index}", f"p{index}", f"Echo today. LVEF {value}%."] for index, value in enumerate(FRACTIONS))
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], *rows))
    return operator


@pytest.mark.slow
def test_a_learned_threshold_is_on_the_page_and_in_the_api(echo_operator, admin_api, create_client):
    rows = ([f"n{index}", int(value <= 32)] for index, value in enumerate(FRACTIONS))
    import_labels_csv(echo_operator, build_csv(["note_id", "Weak heart"], *rows))
    train_models(echo_operator)
    model = get_active_models(echo_operator.study).get()
    [threshold] = admin_api.get(f"models/{model.pk}/measurements/").json()
    [bound] = threshold["bounds"]
    assert (threshold["name"], bound["operator"], threshold["from_keyword"]) == ("LVEF", "<", False)
    assert bound["value"] == pytest.approx(32.5, abs=1)
    client = create_client(create_member(echo_operator, "ray", "reviewer"))
    assert threshold["description"] in client.get(f"/studies/{echo_operator.study.pk}/models/{model.pk}/").text


@pytest.mark.slow
def test_a_keyword_with_two_limits_is_one_threshold(echo_operator, admin_api):
    create_phenotype(actor=echo_operator, name="Mid-range", keywords=["40 < LVEF <= 49"])
    train_models(echo_operator)
    model = get_active_models(echo_operator.study).get()
    [threshold] = admin_api.get(f"models/{model.pk}/measurements/").json()
    assert (threshold["description"], threshold["from_keyword"]) == ("LVEF above 40% and at or below 49%", True)
