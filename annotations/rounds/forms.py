"""Base forms with the options that every kind of round has."""

from typing import Any

from django import forms

from annotations.rounds import options
from annotations.rounds.models import MAX_ROUND_NAME_LENGTH
from annotations.rounds.queries import get_users_with_role, suggest_round_name
from chartreview.records.forms import NoteScopeForm, pop_note_scope
from chartreview.studies.models import Role, Study, User


class RoundOptionsForm(forms.Form):
    """Asks who rates, and how many ratings each chart gets."""

    name = forms.CharField(max_length=MAX_ROUND_NAME_LENGTH)
    raters = forms.ModelMultipleChoiceField(User.objects.none(), widget=forms.CheckboxSelectMultiple)
    ratings_per_chart = options.RATINGS_PER_CHART.build_form_field(
        label="Ratings a chart", initial=options.DEFAULT_RATINGS_PER_CHART
    )
    share_rated_twice = options.SHARE_RATED_TWICE.build_percentage_field(
        label="Share rated twice, in %",
        help_text="So that agreement can still be measured.",
        initial=0.2,
        widget=forms.NumberInput(attrs={"data-when": "ratings_per_chart=1"}),
    )
    keywords = forms.BooleanField(label="Underline the phenotypes’ names and keywords", initial=True, required=False)
    seed = options.SEED.build_form_field(help_text="The same seed draws the same sample.", initial=options.DEFAULT_SEED)

    def __init__(self, study: Study, **kwargs: Any) -> None:
        raters = get_users_with_role(study, Role.RATER)
        name = suggest_round_name(study, "Round", study.rounds.count() + 1)
        super().__init__(initial={"name": name, "raters": list(raters)}, **kwargs)
        self.fields["raters"].queryset = raters  # type: ignore[attr-defined]

    def get_round_options(self) -> dict[str, Any]:
        """Return keyword arguments for `create_round`. Empty fields are omitted, so that its defaults apply."""
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


class ScopedRoundOptionsForm(RoundOptionsForm):
    """Also asks which of a chart's notes the raters see."""

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        self.fields.update(NoteScopeForm(study).fields)

    def get_round_options(self) -> dict[str, Any]:
        scope = pop_note_scope(self.cleaned_data)
        return super().get_round_options() | {"scope": scope}
