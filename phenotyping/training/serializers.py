"""The request bodies that start a training or a comparison of models."""

from typing import Any

from rest_framework import serializers

from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.rounds.serializers import ScopeSerializer
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Study
from phenotyping.engine.api import TermSource
from phenotyping.training.options import CHOICE_OPTIONS, INTEGER_OPTIONS, MAX_RECIPE_COUNT, get_kind_titles
from phenotyping.training.recipes import Recipe

MODEL_KINDS = list(get_kind_titles())  # Names an enum in the OpenAPI schema.

type SerializerFields = dict[str, serializers.Field[Any, Any, Any, Any]]


class RecipeSerializer(serializers.Serializer[Any]):
    settings = serializers.DictField(child=serializers.CharField(), default=dict)

    def get_fields(self) -> SerializerFields:
        option_fields: SerializerFields = {
            option.name: serializers.ChoiceField(list(option.get_choices()), default=option.default)
            for option in CHOICE_OPTIONS
        }
        return option_fields | super().get_fields()


class TrainingOptionsSerializer(ScopeSerializer):
    phenotypes = serializers.ListField(child=serializers.CharField(), default=list, help_text="Names. Empty means all.")

    def get_fields(self) -> SerializerFields:
        option_fields: SerializerFields = {
            option.name: serializers.IntegerField(
                default=option.default, min_value=option.minimum, max_value=option.maximum
            )
            for option in INTEGER_OPTIONS
        }
        return super().get_fields() | option_fields


class TrainingSerializer(RecipeSerializer, TrainingOptionsSerializer):
    """An omitted option keeps each phenotype's stored value."""

    reset = serializers.BooleanField(default=False, help_text="If true, an omitted option takes its default instead.")

    def get_fields(self) -> SerializerFields:
        fields = super().get_fields()
        for name in fields.keys() - {"phenotypes", "reset"}:
            fields[name].default = serializers.empty
        return fields


class NewComparisonSerializer(TrainingOptionsSerializer):
    models = serializers.ListField(child=RecipeSerializer(), min_length=2, max_length=MAX_RECIPE_COUNT)


def build_training_arguments(study: Study, options: dict[str, Any], recipes: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the keyword arguments of `request_training`, from the validated data of the serializers above."""
    note_scope = NoteScope(options["note_types"], options["hours"]).to_json()
    return {
        "phenotypes": [get_phenotype_by_name(study, name) for name in options["phenotypes"]],
        "recipes": [Recipe(recipe["kind"], recipe["input"], recipe["settings"], note_scope) for recipe in recipes],
        **{option.name: options[option.name] for option in INTEGER_OPTIONS},
    }


class TermFilterSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField(required=False)


class DerivedTermSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    text = serializers.CharField()
    origin = serializers.CharField(source="source", help_text=f"One of: {', '.join(TermSource)}.")
    weight = serializers.FloatField(help_text="From 0 to 1, where a keyword has 1.")
    removed = serializers.BooleanField(source="is_removed")


class DerivedTermChangeSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    terms = serializers.ListField(child=serializers.CharField(), help_text="The `text` of each term.")
    removed = serializers.BooleanField()
