"""Recording reviews, and their use in training and exports."""

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction

from annotations.blinding import get_reveals
from annotations.labels.models import Label, LabelSource
from annotations.rating.models import Rating
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Note
from chartreview.notes.signals import notes_removing
from phenotyping.cohorts.actions.cohorts import save_cohort
from phenotyping.cohorts.actions.reviews import set_review_training
from phenotyping.cohorts.answers import resolve_answers
from phenotyping.cohorts.models import Review
from tests.support.cohorts import build_criteria, export_cohort, review_chart, select_note_numbers
from tests.support.plans import assert_index_lookup
from tests.support.studies import train_models


def get_review_labels():
    labels = Label.objects.filter(source=LabelSource.REVIEW, current=True)
    return dict(labels.values_list("chart__external_id", "positive"))


def review_three_charts(reviewer, decision):
    """Review a labelled chart (n0), an unlabelled training chart (n60) and an unlabelled test chart (n64)."""
    for number in (0, 60, 64):
        review_chart(reviewer, number, decision)


@pytest.mark.parametrize("phenotype_count", [1, 2])
def test_resolving_a_few_charts_reads_only_their_predictions(reviewer, phenotype_count):
    chart_ids = list(Note.objects.values_list("chart", flat=True)[:3])
    phenotypes = list(reviewer.study.phenotypes.all()[:phenotype_count])
    with assert_index_lookup("phenotyping_prediction", "chart_id"):
        answers = resolve_answers(reviewer.study, chart_ids, phenotypes)
    assert sum(answer.probability is not None for answer in answers.values()) == 3 * phenotype_count


def test_reviews_append_and_are_neither_ratings_nor_labels(reviewer):
    decisions = ["confirm", "reject", "withdraw"]
    for decision in decisions:
        review_chart(reviewer, 60, decision)
    assert [review.decision for review in Review.objects.order_by("pk")] == decisions
    assert 60 in select_note_numbers(reviewer, ("Alcohol", "unreviewed"), ("Alcohol", "unlabelled"))
    assert not Rating.objects.exists()


def test_a_review_is_audited_as_a_reveal(reviewer):
    review_chart(reviewer, 60, "confirm")
    assert get_reveals(reviewer.user).exists()


def test_a_reviewer_cannot_allow_training_on_reviews(reviewer):
    with pytest.raises(PermissionDenied):
        set_review_training(actor=reviewer, allowed=True)


def test_reviews_are_labels_only_while_allowed_and_only_for_unlabelled_training_charts(trained_operator, reviewer):
    review_three_charts(reviewer, "reject")
    assert get_review_labels() == {}
    set_review_training(actor=trained_operator, allowed=True)
    assert get_review_labels() == {"n60": False}
    review_three_charts(reviewer, "confirm")
    assert get_review_labels() == {"n60": True}
    set_review_training(actor=trained_operator, allowed=False)
    assert get_review_labels() == {}


def test_a_model_is_trained_on_the_label_of_a_review(trained_operator, reviewer):
    set_review_training(actor=trained_operator, allowed=True)
    phenotype = review_chart(reviewer, 60, "confirm").phenotype
    train_models(trained_operator, "naive-bayes", phenotypes=[phenotype])
    label = Label.objects.get(source=LabelSource.REVIEW, current=True)
    assert label.pk in phenotype.trained_models.latest("pk").artifact.label_ids


def test_a_review_of_notes_that_have_since_changed_is_rejected(reviewer):
    with pytest.raises(ConflictError, match="changed"):
        review_chart(reviewer, 60, "confirm", last_note_id=0)


def test_a_review_is_deleted_with_its_note(trained_operator, reviewer):
    unaffected_review = review_chart(reviewer, 60, "confirm")
    review_chart(reviewer, 61, "confirm")
    with transaction.atomic():
        notes_removing.send(Note, actor=trained_operator, notes=Note.objects.filter(external_id="n61"))
    assert list(Review.objects.all()) == [unaffected_review]


def test_the_export_names_the_source_of_each_answer(reviewer, cohort):
    review_chart(reviewer, 60, "reject")
    rows = export_cohort(reviewer, cohort)
    columns = ("present", "decided_by", "source", "person")
    assert [rows["n0"][column] for column in columns] == [True, "person", "import", None]
    assert [rows["n60"][column] for column in columns] == [False, "person", "assisted review", "rita"]
    assert [rows["n63"][column] for column in columns] == [True, "model", "Alcohol v1", None]


def test_the_export_is_audited_as_a_reveal_of_each_chart(reviewer, cohort):
    rows = export_cohort(reviewer, cohort)
    assert get_reveals(reviewer.user).values("chart_id").distinct().count() == len(rows) == 27


def test_a_review_that_contradicts_a_label_is_shown_and_exported_beside_it(reviewer, create_client):
    criteria = build_criteria(reviewer, ("Alcohol", "flagged"), search="n0")
    cohort = save_cohort(actor=reviewer, name="One", criteria=criteria)
    review_chart(reviewer, 0, "reject")
    page = create_client(reviewer).get(f"/studies/{cohort.study_id}/cohorts/{cohort.pk}/").text
    assert "Labelled present" in page
    assert "Rejected by rita" in page
    expected = {"present": True, "source": "import", "review_decision": "reject", "reviewer": "rita"}
    assert expected.items() <= export_cohort(reviewer, cohort)["n0"].items()
