"""The stored JSON forms of cohort criteria and provenance, which earlier releases also wrote."""

from datetime import date

from phenotyping.cohorts.criteria import AttributeCondition, CohortCriteria, PhenotypeCondition
from phenotyping.cohorts.provenance import PhenotypeState, deserialize_states, serialize_states

CRITERIA = CohortCriteria(
    phenotypes=(PhenotypeCondition(7, "probability", min_probability=0.2, max_probability=0.8),),
    match="any",
    search="vodka",
    note_type="Echo",
    since=date(2020, 1, 2),
    attributes=(AttributeCondition("age", "65", "at_least"),),
)
CRITERIA_JSON = {
    "phenotypes": [{"phenotype": 7, "status": "probability", "low": 0.2, "high": 0.8}],
    "match": "any",
    "search": "vodka",
    "note_type": "Echo",
    "since": "2020-01-02",
    "until": None,
    "attributes": [{"name": "age", "value": "65", "comparison": "at_least"}],
}


def test_criteria_are_written_with_stable_keys():
    assert CRITERIA.to_json() == CRITERIA_JSON


def test_criteria_are_read_from_stable_keys():
    assert CohortCriteria.from_json(CRITERIA_JSON) == CRITERIA


def test_missing_keys_take_their_defaults():
    data = {"phenotypes": [{"phenotype": 7}], "attributes": [{"name": "site", "value": "A"}]}
    expected = CohortCriteria((PhenotypeCondition(7),), attributes=(AttributeCondition("site", "A"),))
    assert CohortCriteria.from_json(data) == expected


def test_phenotype_states_have_stable_keys():
    states = {7: PhenotypeState(definition_version=3, meaning=2, model_version=4, threshold=0.3)}
    data = {
        "7": {"definition_version": 3, "meaning": 2, "model_version": 4, "threshold": 0.3, "is_model_recorded": True}
    }
    assert serialize_states(states) == data
    assert deserialize_states(data) == states
