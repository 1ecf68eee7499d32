"""The form that filters and orders charts by a model's predictions."""

from typing import Any

from django import forms


class PredictionFilterForm(forms.Form):
    show = forms.ChoiceField(
        choices=[("", "All charts"), ("flagged", "Flagged"), ("unflagged", "Not flagged")], required=False
    )
    low = forms.FloatField(label="From %", min_value=0, max_value=100, required=False)
    high = forms.FloatField(label="To %", min_value=0, max_value=100, required=False)
    order = forms.ChoiceField(choices=[("", "Most likely first"), ("rising", "Least likely first")], required=False)

    def __init__(self, *args: Any, ranks_only: bool = False) -> None:
        """With `ranks_only`, there are no flags or probabilities to filter by, so only the order is left."""
        super().__init__(*args)
        if ranks_only:
            self.fields = {"order": self.fields["order"]}

    def get_applied_filters(self) -> dict[str, Any]:
        """Return the fields that are filled in and valid."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}

    def get_probability_range(self) -> tuple[float, float]:
        filters = self.get_applied_filters()
        return filters.get("low", 0) / 100, filters.get("high", 100) / 100
