"""Rating the top features of models, and summarising the ratings."""

import pytest
from django.urls import reverse
from django.utils.html import escape
from scipy.stats import ttest_ind

from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from chartreview.studies.models import AuditedChart
from phenotyping.classifiers.models import TrainedModel
from phenotyping.phrase_studies.actions import request_phrase_study
from phenotyping.training.recipes import Recipe
from tests.support.studies import create_member, run_job, run_queued_jobs, train_models

# A title lists the overrides in their stored order, and PostgreSQL stores the shorter JSON key first.
RECIPES = [Recipe("logistic", overrides={"tfidf": "no", "ngrams": "1"}), Recipe("forest", overrides={"trees": "10"})]
MODEL_TITLES = sorted(recipe.title for recipe in RECIPES)

pytestmark = pytest.mark.slow


@pytest.fixture
def phrase_study(labelled_operator, page_client):
    train_models(labelled_operator, recipes=RECIPES, compare=True)
    page_client.post_page("phrase-studies", name="Phrases", models=MODEL_TITLES)
    run_queued_jobs(labelled_operator)
    return labelled_operator.study.phrase_studies.get()


def rate_next_phenotype(client, phrase_study, comment=""):
    """Rate the phrases on the rating page, and return each item's score."""
    context = client.get_page("rate-phrases", phrase_study.pk).context
    scores = {item: item.pk % 4 for item in context["items"]}
    fields = {f"item-{item.pk}": score for item, score in scores.items()}
    client.post_page("rate-phrases", phrase_study.pk, phenotype=context["phenotype"].pk, comment=comment, **fields)
    return scores


def test_the_rating_pages_do_not_name_the_models(phrase_study, page_client):
    for _ in phrase_study.study.phenotypes.all():
        page = page_client.get_page("rate-phrases", phrase_study.pk)
        assert not any(title in page.text for title in MODEL_TITLES)
        rate_next_phenotype(page_client, phrase_study)


def test_the_results_have_the_mean_of_each_model_and_a_t_test(phrase_study, page_client):
    scores_by_item = rate_next_phenotype(page_client, phrase_study) | rate_next_phenotype(page_client, phrase_study)
    scores_by_title = {
        title: [score for item, score in scores_by_item.items() if title in item.origins] for title in MODEL_TITLES
    }
    body = page_client.get_page("api-phrases-outcome", phrase_study.pk).json()
    expected = [(title, 10, sum(scores) / 10) for title, scores in scores_by_title.items()]
    assert [(row["model"], row["ratings"], row["mean"]) for row in body["models"]] == expected
    [test] = body["tests"]
    assert list(test) == ["first", "second", "t", "df", "p", "p_holm"]
    assert test["p"] == pytest.approx(ttest_ind(*scores_by_title.values()).pvalue)


def test_a_comment_is_shown_with_the_results(phrase_study, page_client):
    rate_next_phenotype(page_client, phrase_study, comment="Fair")
    assert "Fair" in page_client.get_page("phrase-studies").text


@pytest.mark.parametrize("url_name", ["rate-phrases", "api-phrases-detail"])
def test_showing_a_passage_is_audited_for_the_charts_that_it_quotes(trained_operator, create_client, url_name):
    model_titles = {model.title for model in TrainedModel.objects.all()}
    run_job(request_phrase_study(actor=trained_operator, name="Phrases", model_titles=model_titles))
    phrase_study = trained_operator.study.phrase_studies.get()
    client = create_client(create_member(trained_operator, "ann", "rater"))
    page = client.get(reverse(url_name, args=[trained_operator.study.pk, phrase_study.pk]))

    audited_charts = AuditedChart.objects.filter(event__user__username="ann", event__action="notes.read")
    audited_texts = Note.objects.filter(chart__in=audited_charts.values("chart_id")).values_list("text", flat=True)
    normalized_text = " ".join(" ".join(audited_texts).lower().split())
    shown_texts = [item.text for item in phrase_study.items.all() if escape(item.text) in page.text]
    assert shown_texts
    assert all(text in normalized_text for text in shown_texts)


def test_a_phrase_study_needs_a_name(operator):
    with pytest.raises(UserError, match="needs a name"):
        request_phrase_study(actor=operator, name=" ", model_titles=MODEL_TITLES)


def test_the_api_omits_the_phrases_of_a_retired_phenotype(phrase_study, create_api_client):
    phrase_study.study.phenotypes.filter(name="Obesity").update(retired=True)
    items = create_api_client("rita", "reviewer").get(f"phrases/{phrase_study.pk}/").json()["items"]
    assert {item["phenotype"] for item in items} == {"Alcohol"}


def test_the_api_rejects_two_scores_for_one_phrase(phrase_study, create_api_client):
    item_ids = list(phrase_study.items.filter(phenotype__name="Alcohol").values_list("pk", flat=True))
    scores = [{"item": item_id, "score": 1} for item_id in [*item_ids, item_ids[0]]]
    api = create_api_client("rita", "reviewer")
    response = api.post(f"phrases/{phrase_study.pk}/rate/", phenotype="Alcohol", scores=scores)
    assert response.json() == {"scores": ["Give each item only once."]}
