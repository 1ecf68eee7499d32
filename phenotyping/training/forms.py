"""The forms that request a training or a comparison of models."""

from dataclasses import replace
from itertools import chain
from typing import Any

from django import forms
from django.core.validators import EMPTY_VALUES

from chartreview.lib.exceptions import UserError
from chartreview.records.forms import NoteScopeForm, pop_note_scope
from chartreview.studies.models import Study
from phenotyping.engine.api import RULE_KIND, list_estimators
from phenotyping.training.options import CHOICE_OPTIONS, INTEGER_OPTIONS, parse_settings
from phenotyping.training.recipes import Recipe

PROTOCOL_TITLES = {
    "cv": "Cross-validation",
    "70/10/20": "70/10/20, as Gehrmann et al.",
    "60/20/20": "60/20/20 with a refit, as Sharma et al.",
}
UNCHANGED_LABEL = "As before"
UNCHANGED_CHOICE = ("", UNCHANGED_LABEL)

_SEEDED_CNN = Recipe("cnn")
_UNIGRAM_LOGISTIC = Recipe("logistic", overrides={"ngrams": "1", "tfidf": "no"})
_BIGRAM_LOGISTIC = Recipe("logistic", overrides={"ngrams": "2", "tfidf": "yes"})
_SPARSE_LOGISTIC = Recipe("sparse-logistic")
_BASELINE_KINDS = ("sparse-logistic", "naive-bayes", "forest", "average", "maxpool", "average-maxpool")

# The models of Gehrmann et al. and of Sharma et al., and this project's own.
COMPARISON_RECIPES = {
    "On words": [_SEEDED_CNN, Recipe("paper-cnn"), _UNIGRAM_LOGISTIC, _BIGRAM_LOGISTIC, *map(Recipe, _BASELINE_KINDS)],
    "On concepts": [Recipe(kind, "concepts") for kind in ("cnn", "paper-cnn", "logistic", *_BASELINE_KINDS)],
    "Others": [
        *(Recipe(kind, "dictionary") for kind in ("logistic", "naive-bayes", "forest")),
        Recipe("cnn", "words+concepts"),
        Recipe("cnn", "chars"),
        Recipe(RULE_KIND),
    ],
}
DEFAULT_COMPARISON_TITLES = [
    recipe.title for recipe in (_SEEDED_CNN, _UNIGRAM_LOGISTIC, _BIGRAM_LOGISTIC, _SPARSE_LOGISTIC)
]
# The default model, and two shareable alternatives to it.
SHARING_COMPARISON_TITLES = [recipe.title for recipe in (_SEEDED_CNN, Recipe("cnn", "concepts"), _SPARSE_LOGISTIC)]


def get_comparison_recipes() -> dict[str, list[Recipe]]:
    """Return COMPARISON_RECIPES by group, plus a default recipe for each registered estimator that it omits."""
    listed_kinds = {recipe.kind for recipe in chain.from_iterable(COMPARISON_RECIPES.values())}
    other_recipes = [
        Recipe(kind, estimator_class.inputs[0])
        for kind, estimator_class in list_estimators().items()
        if kind not in listed_kinds
    ]
    return COMPARISON_RECIPES | {"Others": COMPARISON_RECIPES["Others"] + other_recipes}


class TrainingOptionsForm(NoteScopeForm):
    """The fields that a training and a comparison share."""

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        for option in INTEGER_OPTIONS:
            self.fields[option.name] = forms.IntegerField(
                label=option.label,
                min_value=option.minimum,
                max_value=option.maximum,
                initial=option.default,
                required=False,
            )
        self.order_fields(self.field_order)


class TrainingForm(TrainingOptionsForm):
    """A blank field keeps each phenotype's stored value."""

    settings = forms.CharField(
        required=False, max_length=500, widget=forms.TextInput({"placeholder": "widths=1,2,3,4,5"})
    )
    protocol = forms.ChoiceField(choices=[UNCHANGED_CHOICE, *PROTOCOL_TITLES.items()], required=False)
    reset = forms.BooleanField(label="Use the defaults for whatever is not chosen here", required=False)
    field_order = ["kind", "input", "settings", "protocol", "search", "seed"]

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        self.fields["phenotype"] = forms.ModelChoiceField(
            study.phenotypes.all(),
            required=False,
            error_messages={"invalid_choice": "That phenotype is no longer in use."},
        )
        for option in CHOICE_OPTIONS:
            choices = [UNCHANGED_CHOICE, *option.get_choices().items()]
            self.fields[option.name] = forms.ChoiceField(label=option.label, choices=choices, required=False)
        for field in self.fields.values():
            if isinstance(field.widget, forms.NumberInput):
                field.initial = None
                field.widget.attrs["placeholder"] = UNCHANGED_LABEL
        if "note_types" in self.fields:
            self.fields["note_types"].help_text = "With none ticked, as before."
        self.order_fields(self.field_order)

    def get_action_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `request_retraining`."""
        options = {name: value for name, value in self.cleaned_data.items() if value not in EMPTY_VALUES}
        phenotypes = [options.pop("phenotype")] if "phenotype" in options else []
        protocol_setting = {"protocol": options.pop("protocol")} if "protocol" in options else {}
        options["settings"] = protocol_setting | parse_settings(options.get("settings", "").split())
        return {"phenotypes": phenotypes, "options": options}


def _list_comparison_choices() -> list[tuple[str, list[tuple[str, str]]]]:
    choices = []
    for group, recipes in get_comparison_recipes().items():
        choices.append((group, [(recipe.title, recipe.title) for recipe in recipes]))
    return choices


class ComparisonForm(TrainingOptionsForm):
    models = forms.MultipleChoiceField(
        choices=_list_comparison_choices,
        initial=DEFAULT_COMPARISON_TITLES,
        widget=forms.CheckboxSelectMultiple({"class": "columns"}),
    )
    widths = forms.BooleanField(
        label="Train each word model five times, with longest phrases of one to five words", required=False
    )
    protocol = forms.ChoiceField(choices=list(PROTOCOL_TITLES.items()), required=False)
    field_order = ["models", "widths", "protocol", "search", "seed"]

    def get_action_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `request_training`."""
        recipes = self._list_selected_recipes()
        if len(recipes) < 2:
            raise UserError("Choose two models or more to compare.")
        note_scope = pop_note_scope(self.cleaned_data).to_json()
        protocol = self.cleaned_data["protocol"]
        protocol_setting = {} if protocol in ("", "cv") else {"protocol": protocol}
        return {
            "recipes": [
                replace(recipe, overrides={**protocol_setting, **recipe.overrides}, note_scope=note_scope)
                for recipe in recipes
            ],
            "compare": True,
            **{option.name: self.cleaned_data[option.name] or option.default for option in INTEGER_OPTIONS},
        }

    def _list_selected_recipes(self) -> list[Recipe]:
        recipes_by_title = {recipe.title: recipe for recipe in chain.from_iterable(get_comparison_recipes().values())}
        recipes = [recipes_by_title[title] for title in self.cleaned_data["models"]]
        if self.cleaned_data["widths"]:
            return list(chain.from_iterable(recipe.expand_phrase_widths() for recipe in recipes))
        return recipes
