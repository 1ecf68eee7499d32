import pytest
import torch

from phenotyping.engine.api import INPUT_TITLES, EngineError, unpack_highlights
from phenotyping.engine.estimators.cnn.gradients import (
    INTEGRATION_STEPS,
    MAX_SALIENT_PHRASES,
    compute_integrated_gradients,
    compute_saliency,
    compute_word_attributions,
    find_salient_phrases,
)
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch, join_with_padding

pytestmark = pytest.mark.slow  # Importing Captum takes seconds.


@pytest.fixture(params=[*(("cnn", input) for input in INPUT_TITLES), ("paper-cnn", "words")], ids="-".join)
def classifier(request, get_fit):
    return get_fit(*request.param).classifier


@pytest.fixture
def ids():
    return torch.randperm(60, generator=torch.Generator().manual_seed(0))[:25].to(DEVICE) + 2


@pytest.fixture
def batch(ids):
    return SymbolBatch([join_with_padding([ids.numpy(force=True)])])


def test_saliency_equals_captums_gradients_on_conv1d(network, embedding, reference, ids, batch):
    from captum.attr import LayerGradientXActivation

    captum = LayerGradientXActivation(reference, list(reference.convolutions), multiply_by_inputs=False)
    expected = torch.cat(captum.attribute(ids[None])).norm(dim=1)
    actual = compute_saliency(network, embedding, batch, torch.tensor([True], device=DEVICE))
    assert expected.any()
    torch.testing.assert_close(actual[:, batch.symbol_positions], expected)


def test_integrating_the_maximal_windows_equals_integrating_the_whole_note(network, embedding, reference, ids, batch):
    from captum.attr import LayerIntegratedGradients

    captum = LayerIntegratedGradients(reference, reference.embedding)
    expected = captum.attribute(ids[None], n_steps=INTEGRATION_STEPS).sum(2)[0]
    actual = compute_integrated_gradients(network, embedding, batch)[batch.symbol_positions]
    torch.testing.assert_close(actual, expected.float(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("fold", [None, 1])
def test_the_predictive_word_has_the_highest_attribution(classifier, resources, build_chart, fold):
    chart = build_chart("w1 w2", "w3 w4 " * 1000 + "😀 Cirrhosis, w5")
    top = unpack_highlights(compute_word_attributions(classifier, resources, chart, fold))[0]
    assert chart[top.note].text[top.start : top.end] == "Cirrhosis"


def test_salient_phrases_are_few_disjoint_and_led_by_the_predictive_word(classifier, resources, examples):
    charts = [example.chart for example in examples if example.positive][:4]
    for chart, packed in zip(charts, find_salient_phrases(classifier, resources, charts, [None, 0, 1, 2]), strict=True):
        phrases = unpack_highlights(packed)
        characters = [(phrase.note, offset) for phrase in phrases for offset in range(phrase.start, phrase.end)]
        assert len(phrases) <= MAX_SALIENT_PHRASES
        assert len(characters) == len(set(characters))
        assert "Cirrhosis" in chart[phrases[0].note].text[phrases[0].start : phrases[0].end]


@pytest.mark.parametrize("texts", [[], [""]])
def test_an_empty_chart_has_no_attributions(classifier, resources, build_chart, texts):
    assert compute_word_attributions(classifier, resources, build_chart(*texts), None) == b""
    assert find_salient_phrases(classifier, resources, [build_chart(*texts)], [None]) == [b""]


def test_only_a_cnn_is_explained_by_gradient(get_fit, resources):
    with pytest.raises(EngineError, match="only a CNN"):
        compute_word_attributions(get_fit("forest", "words").classifier, resources, [], None)
