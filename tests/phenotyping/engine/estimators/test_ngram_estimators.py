"""The predictions, features and highlights of the bag-of-n-grams estimators."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from phenotyping.engine.api import unpack_highlights
from phenotyping.engine.estimators import forest
from phenotyping.engine.estimators.ngrams.counting import get_ngram_names
from phenotyping.engine.inputs.chart_batch import ChartBatch, Encoding, SymbolEncoder

pytestmark = pytest.mark.slow

SKLEARN_CLASSES = {
    "logistic": LogisticRegression,
    "sparse-logistic": LogisticRegression,
    "naive-bayes": MultinomialNB,
    "forest": RandomForestClassifier,
}


@pytest.fixture
def compute_logits(resources):
    def compute_logits(classifier, charts, fold):
        encoding = Encoding.from_capabilities(classifier.input, classifier.capabilities, resources)
        encoder = SymbolEncoder(encoding, encoding.build_symbol_table(classifier.estimator.symbols), resources)
        batch = ChartBatch(charts).with_fold_weights(classifier.get_fold_weights([fold] * len(charts)))
        return classifier.estimator.prepare(resources, encoder).decision_function(batch)

    return compute_logits


def list_unigrams_and_bigrams(chart):
    ngrams = []
    for note in chart:
        words = note.text.lower().split()
        ngrams += words + [f"{first} {second}" for first, second in pairwise(words)]
    return ngrams


def record_fitted_models(monkeypatch, sklearn_class):
    models = []
    original_fit = sklearn_class.fit

    def fit(self, matrix, labels):
        models.append(self)
        return original_fit(self, matrix, labels)

    monkeypatch.setattr(sklearn_class, "fit", fit)
    return models


@pytest.mark.parametrize("tfidf", [True, False])
@pytest.mark.parametrize("kind", SKLEARN_CLASSES)
def test_predictions_equal_those_of_scikit_learn(train_model, examples, compute_logits, monkeypatch, kind, tfidf):
    noisy = [replace(example, positive=example.positive ^ (index % 7 == 0)) for index, example in enumerate(examples)]
    sklearn_models = record_fitted_models(monkeypatch, SKLEARN_CLASSES[kind])
    monkeypatch.setattr(forest, "MAX_CHUNK_CELLS", 5000)
    classifier = train_model(noisy, kind, ngrams="2", tfidf="yes" if tfidf else "no").classifier
    parameters = classifier.estimator.parameters
    last_model = sklearn_models[-1]
    ngrams = parameters.ngrams
    if kind == "sparse-logistic":  # It stores only the features with a weight in some fold.
        last_model.coef_ = last_model.coef_[:, last_model.coef_[0] != 0]
        last_model.n_features_in_ = last_model.coef_.size
        ngrams = ngrams[parameters.coefficients[:, -1] != 0]
    vectorizer = TfidfVectorizer(
        analyzer=list_unigrams_and_bigrams,
        vocabulary=get_ngram_names(ngrams, parameters.symbols),
        binary=not tfidf,
        use_idf=tfidf,
        sublinear_tf=True,
        norm="l2" if tfidf and kind != "sparse-logistic" else None,
    )
    charts = [example.chart for example in examples]
    expected = last_model.predict_proba(vectorizer.fit_transform(charts))[:, 1]

    logits = compute_logits(classifier, charts, parameters.fold_count - 1)
    probabilities = logits if kind == "forest" else 1 / (1 + np.exp(-logits))
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("kind", SKLEARN_CLASSES)
@pytest.mark.parametrize(("input", "expected"), [("words", ("cirrhosis", "")), ("concepts", ("concept:C1", "C1"))])
def test_features_are_listed_by_descending_weight(get_fit, kind, input, expected):
    features = get_fit(kind, input).classifier.list_features()
    assert (features[0].name, features[0].concept) == expected
    assert features == sorted(features, key=lambda feature: -feature.weight)


@pytest.mark.parametrize("kind", ["cnn", "maxpool"])
def test_a_neural_network_lists_no_features(get_fit, kind):
    assert get_fit(kind, "words").classifier.list_features() is None


def test_a_negated_concept_is_a_separate_feature(train_model, examples, build_chart):
    negation = build_chart("No cirrhosis")
    edited = [example if example.positive else replace(example, chart=example.chart + negation) for example in examples]
    first, *_, last = train_model(edited, "logistic", "concepts").classifier.list_features()
    assert (first.concept, first.negated) == ("C1", False)
    assert (last.concept, last.negated) == ("C1", True)


def test_a_dictionary_model_has_only_the_dictionarys_concepts(get_fit):
    features = get_fit("logistic", "dictionary").classifier.list_features()
    assert {feature.concept for feature in features} == {"C1", "C3"}


def test_a_linear_contribution_is_on_the_first_occurrence_and_the_others_are_echoes(get_fit, build_chart, score_chart):
    classifier = get_fit("sparse-logistic", "words").classifier
    idf = classifier.estimator.parameters.idf[0]
    single_weight = classifier.list_features()[0].weight * idf * classifier.calibration.slope
    first, echo = unpack_highlights(score_chart(classifier, build_chart("😀 cirrhosis", "Cirrhosis")).highlights)
    assert first == (0, 2, 11, pytest.approx(single_weight * (1 + np.log(2))), False)
    assert echo == (1, 0, 9, pytest.approx(single_weight), True)


@pytest.mark.parametrize("kind", ["average", "maxpool", "average-maxpool"])
def test_a_pooling_networks_logit_follows_its_equation(get_fit, compute_logits, build_chart, kind):
    classifier = get_fit(kind, "words").classifier
    parameters = classifier.estimator.parameters
    words = ["w1", "cirrhosis", "w1", "fever"]
    fold = 1
    feature_names = get_ngram_names(parameters.ngrams, parameters.symbols)
    vectors = parameters.vectors[[feature_names.index(word) for word in set(words)], fold].astype(float)
    pooled = np.stack([vectors.mean(0), vectors.max(0)])[parameters.uses_mode] - parameters.pooled_means
    hidden = (parameters.hidden_weights[fold] @ pooled.ravel() + parameters.hidden_biases[fold]).clip(0)
    expected = parameters.output_weights[fold] @ hidden + parameters.intercepts[fold]
    assert compute_logits(classifier, [build_chart(" ".join(words))], fold) == pytest.approx([expected], rel=1e-4)
