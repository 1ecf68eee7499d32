"""The search form and the cohort builder's forms."""

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict

from annotations.phenotypes.queries import get_all_phenotypes
from chartreview.jobs.models import JobState
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import ImportContent, Note
from chartreview.notes.search.attributes import AttributeComparison, collect_attribute_values
from chartreview.notes.search.parser import MAX_QUERY_LENGTH
from chartreview.studies.models import Study
from phenotyping.cohorts.criteria import MAX_CONDITIONS, CohortCriteria, MatchMode, PhenotypeStatus
from phenotyping.cohorts.models import MAX_NAME_LENGTH

SAMPLED_IMPORT_COUNT = 20
SAMPLED_NOTES_PER_IMPORT = 500
MAX_SUGGESTION_COUNT = 40


class SearchField(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        # A search may name a patient, so the browser must not store it for autocompletion.
        widget = forms.SearchInput(attrs={"autocomplete": "off", "spellcheck": "false"})
        super().__init__(max_length=MAX_QUERY_LENGTH, widget=widget, **kwargs)


class NoteSearchForm(forms.Form):
    text = SearchField(label="Words or phrases")


class ConditionForm(forms.Form):
    """One row of the builder. Its first field offers `choices`, and a row where that is empty is ignored."""

    placeholder: str

    def __init__(self, choices: list[tuple[Any, str]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        first_field = cast(forms.ChoiceField, next(iter(self.fields.values())))
        first_field.choices = [("", self.placeholder), *choices]

    def get_condition(self) -> dict[str, Any] | None:
        """Return the condition in its JSON form, or None if the row is empty."""
        raise NotImplementedError


class PhenotypeConditionForm(ConditionForm):
    placeholder = "Choose a phenotype"
    phenotype = forms.TypedChoiceField(coerce=int, required=False)
    status = forms.ChoiceField(choices=PhenotypeStatus.choices, initial=PhenotypeStatus.FLAGGED.value)
    low = forms.FloatField(label="From %", min_value=0, max_value=100, required=False)
    high = forms.FloatField(label="To %", min_value=0, max_value=100, required=False)

    def get_condition(self) -> dict[str, Any] | None:
        values = self.cleaned_data
        if not values.get("phenotype"):
            return None
        condition = {"phenotype": values["phenotype"], "status": values["status"]}
        if values["status"] == PhenotypeStatus.PROBABILITY:
            condition |= {bound: values[bound] / 100 for bound in ("low", "high") if values[bound] is not None}
        return condition


class AttributeConditionForm(ConditionForm):
    placeholder = "Choose an attribute"
    name = forms.ChoiceField(label="Attribute", required=False)
    comparison = forms.ChoiceField(choices=AttributeComparison.choices, initial=AttributeComparison.IS.value)
    value = forms.CharField(max_length=200, required=False, widget=forms.TextInput({"autocomplete": "off"}))

    def get_condition(self) -> dict[str, Any] | None:
        return self.cleaned_data if self.cleaned_data.get("name") and self.cleaned_data["value"] else None


class CriteriaForm(forms.Form):
    """The builder's form, with a formset for each kind of condition. It starts from `initial_criteria`."""

    name = forms.CharField(
        max_length=MAX_NAME_LENGTH,
        required=False,
        widget=forms.TextInput({"autocomplete": "off", "data-submit-on-enter": True}),
    )
    match = forms.ChoiceField(label="A chart must meet", choices=MatchMode.choices)
    search = SearchField(
        label="The notes match", required=False, help_text='Words, "phrases", stem*, OR and -exclusions.'
    )
    note_type = forms.CharField(max_length=200, required=False, widget=forms.TextInput({"list": "note-types"}))
    since = forms.DateField(label="Written from", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="Written to", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, study: Study, data: QueryDict | None, initial_criteria: CohortCriteria, name: str = "") -> None:
        initial = initial_criteria.to_json()
        super().__init__(data, initial=initial | {"name": name})
        notes = _sample_notes(study)
        self.note_types = sorted(set(notes.values_list("note_type", flat=True)) - {""})
        self.attribute_suggestions: dict[str, list[str]] = {
            condition.name: [] for condition in initial_criteria.attributes
        }
        for attribute, values in collect_attribute_values(notes, MAX_SUGGESTION_COUNT).items():
            self.attribute_suggestions[attribute] = sorted(values)

        # A retired phenotype stays a choice where it is in use, or saving the form would drop its condition.
        phenotypes = get_all_phenotypes(study).filter(Q(retired=False) | Q(pk__in=initial_criteria.phenotype_ids))
        self.phenotype_formset = self._build_formset(
            PhenotypeConditionForm,
            prefix="phenotypes",
            choices=list(phenotypes.values_list("pk", "name")),
            initial=[_convert_bounds_to_percent(condition) for condition in initial["phenotypes"]],
        )
        self.attribute_formset = self._build_formset(
            AttributeConditionForm,
            prefix="attributes",
            choices=[(attribute, attribute) for attribute in self.attribute_suggestions],
            initial=initial["attributes"],
        )

    def get_criteria(self) -> CohortCriteria:
        """Return the submitted criteria. Raise UserError for the first invalid field of the form or its formsets."""
        if not all(formset.management_form.is_valid() for formset in (self.phenotype_formset, self.attribute_formset)):
            raise UserError("The form could not be read. Reload the page and try again.")
        for form in (self, *self.phenotype_formset, *self.attribute_formset):
            for field in form:
                if field.errors:
                    raise UserError(f"{field.label}: {field.errors[0]}")
        conditions = {
            "phenotypes": list(_iterate_conditions(self.phenotype_formset)),
            "attributes": list(_iterate_conditions(self.attribute_formset)),
        }
        return CohortCriteria.from_json(self.cleaned_data | conditions)

    def _build_formset(
        self, form_class: type[ConditionForm], *, prefix: str, choices: list[tuple[Any, str]], initial: list[Any]
    ) -> forms.BaseFormSet[ConditionForm]:
        formset_class = forms.formset_factory(
            form_class, extra=1 if choices and not initial else 0, max_num=MAX_CONDITIONS, absolute_max=MAX_CONDITIONS
        )
        # With initial values, a bound formset would treat the unchanged rows as empty.
        return formset_class(
            self.data if self.is_bound else None,
            prefix=prefix,
            initial=None if self.data else initial,
            form_kwargs={"choices": choices},
        )


def _iterate_conditions(formset: forms.BaseFormSet[ConditionForm]) -> Iterator[dict[str, Any]]:
    for form in formset:
        if condition := form.get_condition():
            yield condition


def _convert_bounds_to_percent(condition: dict[str, Any]) -> dict[str, Any]:
    return condition | {bound: f"{100 * condition[bound]:g}" for bound in ("low", "high")}


def _sample_notes(study: Study) -> QuerySet[Note]:
    """Return enough notes of each recent import to find its columns. Reading every note would be too slow."""
    imports = study.imports.filter(content=ImportContent.NOTES, job__state=JobState.DONE).order_by("-pk")
    is_sampled = Q(pk__in=[])
    for note_import in imports[:SAMPLED_IMPORT_COUNT]:
        is_sampled |= Q(pk__in=note_import.notes.order_by("chart").values("pk")[:SAMPLED_NOTES_PER_IMPORT])
    return Note.objects.filter(is_sampled).order_by("pk")
