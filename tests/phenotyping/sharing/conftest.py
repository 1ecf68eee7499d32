import pytest

from phenotyping.classifiers.queries import require_active_model
from phenotyping.sharing.exporting import export_bundle
from tests.support.studies import train_models


@pytest.fixture
def train_bundle():
    """Return a function that trains a recipe for the Alcohol phenotype, and exports the model."""

    def train_and_export(actor, *recipe_arguments):
        phenotype = actor.study.phenotypes.get(name="Alcohol")
        train_models(actor, *recipe_arguments, phenotypes=[phenotype])
        return export_bundle(actor=actor, model=require_active_model(phenotype))

    return train_and_export
