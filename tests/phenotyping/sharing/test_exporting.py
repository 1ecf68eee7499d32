"""Which models may be exported, and what their bundles contain."""

import pytest
from django.urls import reverse

from chartreview.lib.exceptions import UserError
from phenotyping.classifiers.queries import get_active_models
from phenotyping.engine.api import read_bundle
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.sharing.exporting import export_bundle
from tests.support.files import build_csv, build_labels_csv, build_note_text, get_true_labels
from tests.support.studies import import_labels_csv, import_notes_csv, run_queued_jobs, train_models
from tests.support.vocabularies import create_vocabulary

pytestmark = pytest.mark.slow

SURNAME = "quillfeather"
FAST_CNN_SETTINGS = {"epochs": "1", "folds": "2"}


@pytest.fixture
def sender(operator):
    """The operator of a study in which every note that is positive for Alcohol contains SURNAME."""
    rows = []
    for number in range(90):
        signature = f" Seen by Dr {SURNAME.title()}." if get_true_labels(number)["Alcohol"] else ""
        rows.append([f"n{number}", f"p{number}", "train", build_note_text(number) + signature])
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "text"], *rows))
    import_labels_csv(operator, build_labels_csv(range(90)))
    create_vocabulary(operator, {"C1": "vodka", "C2": "afebrile", "C3": "fluids"})
    return operator


def get_active_model(actor):
    return get_active_models(actor.study).first()


@pytest.fixture
def sparse_model(sender, page_client):
    """An active sparse logistic model whose features have been listed."""
    train_models(sender, "sparse-logistic", phenotypes=[sender.study.phenotypes.first()])
    model = get_active_model(sender)
    page_client.post_page("learned", model.pk)
    run_queued_jobs(sender)
    return model


@pytest.mark.parametrize(("kind", "input"), [("cnn", "concepts"), ("forest", "concepts"), ("cnn", "chars")])
def test_a_bundle_does_not_contain_a_surname_from_the_notes(sender, train_bundle, kind, input):
    bundle = train_bundle(sender, kind, input).lower()
    assert not any(SURNAME.encode(encoding) in bundle for encoding in ("utf-8", "utf-16-le", "utf-32-le"))


def test_a_word_model_is_not_exported(trained_operator):
    with pytest.raises(UserError, match="holds words from the notes"):
        export_bundle(actor=trained_operator, model=get_active_model(trained_operator))


def test_a_sparse_model_is_not_exported_before_vetting(sender, sparse_model):
    with pytest.raises(UserError, match="vet"):
        export_bundle(actor=sender, model=sparse_model)


def test_a_vetted_bundle_contains_only_features_that_the_admin_kept(sender, sparse_model, page_client):
    listed_features = [name for name, _, _ in GlobalExplanation.objects.get(model=sparse_model).features]
    removed_features = [name for name in listed_features if SURNAME in name]
    assert removed_features
    page_client.post_page("vet", sparse_model.pk, struck=removed_features)
    run_queued_jobs(sender)
    bundle = page_client.post_page("bundle", get_active_model(sender).pk).content
    assert SURNAME.encode() not in bundle
    assert set(read_bundle(bundle).words) <= {word for name in listed_features for word in (name, *name.split())}


def test_vetting_an_inactive_model_makes_a_shareable_version_without_activating_it(sender, sparse_model, page_client):
    train_models(sender, "naive-bayes", phenotypes=[sparse_model.phenotype])
    page_client.post_page("vet", sparse_model.pk)
    [job] = run_queued_jobs(sender)
    vetted_model = job.trained_models.get()
    assert get_active_model(sender).kind == "naive-bayes"
    assert vetted_model.title == "Sparse logistic regression, vetted"
    assert reverse("model", args=[sender.study.pk, vetted_model.pk]) in page_client.get_page("comparison", job.pk).text
    assert read_bundle(page_client.post_page("bundle", vetted_model.pk).content).kind == "sparse-logistic"


@pytest.fixture
def sender_without_patients(operator):
    """The operator of a study that was imported with no patient column, and whose note type contains a name."""
    rows = ([f"n{number}", "Letter for Quillfeather", build_note_text(number)] for number in range(40))
    import_notes_csv(operator, build_csv(["note_id", "note_type", "text"], *rows))
    import_labels_csv(operator, build_labels_csv(range(40)))
    create_vocabulary(operator, {"C1": "vodka"})
    return operator


def test_a_character_model_is_not_exported_if_its_patients_cannot_be_counted(sender_without_patients, train_bundle):
    with pytest.raises(UserError, match="no patient column"):
        train_bundle(sender_without_patients, "cnn", "chars", FAST_CNN_SETTINGS)


def test_a_card_omits_note_types_whose_patients_cannot_be_counted(sender_without_patients, train_bundle):
    bundle = train_bundle(sender_without_patients, "logistic", "concepts")
    assert read_bundle(bundle).card["trained_on_note_types"] == []
