"""Global explanations."""

from phenotyping.classifiers.queries import get_active_models
from tests.support.studies import run_queued_jobs


def test_each_ranking_has_distinct_phrases_with_examples(trained_operator, page_client):
    model = get_active_models(trained_operator.study).first()
    page_client.post_page("learned", model.pk)
    run_queued_jobs(trained_operator)
    rankings = page_client.get_page("learned", model.pk).context["rankings"]
    assert list(rankings) == ["contribution", "saliency"]
    for phrases in rankings.values():
        top_phrase = phrases[0]
        _, excerpt = top_phrase["examples"][0]
        assert {"drinks", "vodka", "daily"} & set(top_phrase["text"].split())
        assert excerpt.phrase.lower() == top_phrase["text"]
        assert len({phrase["text"] for phrase in phrases}) == len(phrases)


def test_a_linear_model_lists_its_coefficients(model, operator, page_client):
    page_client.post_page("learned", model.pk)
    run_queued_jobs(operator)
    page = page_client.get_page("learned", model.pk)
    _, top_title, top_weight = page.context["explanation"].features[0]
    assert top_title in {"drinks", "vodka", "daily"}
    assert top_weight > 0
    assert f'<th scope="row">{top_title}</th>' in page.text
