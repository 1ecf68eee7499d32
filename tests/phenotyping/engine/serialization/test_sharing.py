"""What a shared model may contain, and that it scores identically in another installation."""

from dataclasses import replace

import pytest

from phenotyping.engine.api import (
    Classifier,
    Concept,
    EngineError,
    Resources,
    SharingPolicy,
    Vocabulary,
    get_capabilities,
    read_bundle,
    write_bundle,
)
from phenotyping.engine.concepts import extractor
from phenotyping.engine.preprocessing import batch, tokenizer
from tests.support.engine import KIND_INPUT_PAIRS, get_short_training_overrides

pytestmark = pytest.mark.slow  # Almost every test trains several models.

# These use letters that the other notes also have, so only rarity keeps a filter from spelling the surname.
SURNAME = "Gorvushe"
CONTROL_NAMES = ["Hevrosgu", "Sorgevuh", "Vushorge", "Ruvesogh"]


def list_pairs(*policies):
    return [pair for pair in KIND_INPUT_PAIRS if get_capabilities(*pair).sharing in policies]


def build_bundle(fit):
    return write_bundle(fit.classifier.to_bytes(), {"phenotype": "Liver disease"})


@pytest.fixture
def insert_word(examples, build_chart):
    def insert_word(word, patient_count):
        """Return the examples with `word` as the only evidence in the charts of `patient_count` positive patients."""
        patients = list(dict.fromkeys(example.patient for example in examples if example.positive))[:patient_count]

        def edit_example(example):
            texts = [note.text.replace("Cirrhosis", word) for note in example.chart]
            return replace(example, chart=build_chart(*texts))

        return [edit_example(example) if example.patient in patients else example for example in examples]

    return insert_word


@pytest.mark.parametrize(
    ("kind", "input"), [pair for pair in list_pairs(SharingPolicy.FREE) if pair[1] != "dictionary"]
)
def test_a_surname_in_positive_notes_is_not_in_the_bytes_of_a_bundle(train_model, insert_word, kind, input):
    fit = train_model(insert_word(SURNAME, 12), kind, input, **get_short_training_overrides(kind, 1))
    data = build_bundle(fit).lower()
    assert not any(SURNAME.lower().encode(encoding) in data for encoding in ("utf-8", "utf-16-le", "utf-32-le"))


@pytest.mark.skipif(batch.DEVICE.type != "cpu", reason="a GPU adds in no fixed order")
@pytest.mark.parametrize("kind", ["cnn", "paper-cnn"])
def test_a_character_model_does_not_depend_on_the_spelling_of_a_rare_name(train_model, insert_word, kind):
    overrides = get_short_training_overrides(kind)
    fits = [train_model(insert_word(name, 4), kind, "chars", **overrides) for name in (SURNAME, "Li")]
    first, second = (fit.classifier.estimator.parameters for fit in fits)
    for field in ("taps", "biases", "output_weights", "symbol_vectors"):
        assert (getattr(first, field) == getattr(second, field)).all()


@pytest.mark.parametrize(("patient_count", "is_learned"), [(3, False), (8, True)])
def test_a_character_model_learns_a_surname_only_if_it_is_common(
    train_model, insert_word, build_chart, score_chart, patient_count, is_learned
):
    classifier = train_model(insert_word(SURNAME, patient_count), "cnn", "chars").classifier

    def get_probability(name):
        return score_chart(classifier, build_chart(f"w1 {name} w2")).probability

    assert (get_probability(SURNAME) > max(map(get_probability, CONTROL_NAMES))) == is_learned


@pytest.mark.parametrize("kind", ["cnn", "maxpool", "logistic", "forest"])
@pytest.mark.parametrize(("patient_count", "is_stored"), [(4, False), (5, True)])
def test_a_concept_is_stored_only_if_five_patients_have_it(train_model, insert_word, kind, patient_count, is_stored):
    fit = train_model(insert_word("gout", patient_count), kind, "concepts", **get_short_training_overrides(kind, 1))
    assert ("C6" in read_bundle(build_bundle(fit)).concept_ids) == is_stored


@pytest.mark.parametrize(("kind", "input"), list_pairs(SharingPolicy.AFTER_VETTING))
class TestVetting:
    @pytest.fixture
    def unvetted_fit(self, train_model, insert_word, kind, input):
        return train_model(insert_word(SURNAME, 8), kind, input, protocol="70/10/20", c="30")

    def test_the_feature_list_has_every_stored_word(self, unvetted_fit):
        listed_words = {word for feature in unvetted_fit.classifier.list_features() for word in feature.name.split()}
        assert set(unvetted_fit.classifier.estimator.symbols) == listed_words
        assert SURNAME.lower() in read_bundle(build_bundle(unvetted_fit)).words

    def test_a_refit_stores_only_the_allowed_features(self, unvetted_fit, train_model, insert_word, kind, input):
        names = [feature.name for feature in unvetted_fit.classifier.list_features()]
        allowed = {name for name in names if SURNAME.lower() not in name}
        refit = train_model(insert_word(SURNAME, 8), kind, input, allowed=allowed, c="30")
        assert set() < {feature.name for feature in refit.classifier.list_features()} <= allowed
        assert SURNAME.lower().encode() not in build_bundle(refit).lower()


def test_a_sparse_model_never_learns_a_word_of_four_patients(train_model, insert_word):
    fit = train_model(insert_word(SURNAME, 4), "sparse-logistic", c="30")
    assert SURNAME.lower() not in fit.classifier.estimator.symbols


@pytest.mark.parametrize(("kind", "input"), list_pairs(SharingPolicy.FREE, SharingPolicy.AFTER_VETTING))
class TestRecipient:
    def test_a_bundle_describes_its_model(self, get_fit, kind, input):
        fit = get_fit(kind, input)
        bundle = read_bundle(build_bundle(fit))
        assert (bundle.kind, bundle.input, bundle.threshold) == (kind, input, fit.threshold)
        assert bundle.card == {"phenotype": "Liver disease"}
        assert bundle.preprocessing_differences == []

    def test_scores_are_equal_with_another_vocabulary_and_no_vectors(
        self, get_fit, resources, build_chart, score_chart, kind, input
    ):
        fit = get_fit(kind, input)
        imported = Classifier.from_bytes(read_bundle(build_bundle(fit)).weights)
        concepts = resources.vocabulary.concepts
        entries = [(concept, resources.vocabulary.get_terms(concept_id)) for concept_id, concept in concepts.items()]
        vocabulary = Vocabulary([(Concept("A0", "Headache"), ["headache"]), *entries])  # Every index is different.
        for text in ("Headache, fever and cirrhosis", "w3 cough"):
            chart = build_chart(text, vocabulary=vocabulary)
            score = score_chart(imported, chart, resources=Resources(vocabulary=vocabulary))
            assert score == score_chart(fit.classifier, build_chart(text))


@pytest.mark.parametrize(("kind", "input"), list_pairs(SharingPolicy.NEVER))
def test_a_word_model_is_rejected_with_the_reason(get_fit, kind, input):
    with pytest.raises(EngineError, match="can include names"):
        build_bundle(get_fit(kind, input))


def test_a_bundle_keeps_an_admins_threshold(get_fit):
    bundle = read_bundle(write_bundle(get_fit("cnn", "chars").classifier.to_bytes(), {}, threshold=0.8))
    assert bundle.threshold == Classifier.from_bytes(bundle.weights).calibration.threshold == 0.8


@pytest.mark.parametrize(
    ("module", "constant", "step"),
    [(tokenizer, "TOKENIZER_VERSION", "tokeniser"), (extractor, "EXTRACTOR_VERSION", "extractor")],
)
def test_a_different_preprocessing_version_is_reported(get_fit, monkeypatch, module, constant, step):
    data = build_bundle(get_fit("cnn", "concepts"))
    monkeypatch.setattr(module, constant, getattr(module, constant) + 1)
    (difference,) = read_bundle(data).preprocessing_differences
    assert step in difference
