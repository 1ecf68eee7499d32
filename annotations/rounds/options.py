"""The defaults and ranges of a round's numeric options, which the form, the API and `create_round` all use."""

from dataclasses import dataclass
from typing import Any

from django import forms
from rest_framework import serializers

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import MAX_SEED

DEFAULT_RATINGS_PER_CHART = 2
DEFAULT_SEED = 0
DEFAULT_PASS_KAPPA = 0.75
DEFAULT_RULE_FRACTION = 0.5


@dataclass(frozen=True)
class NumericOption:
    """The type and range of one option. Its fields are optional: `create_round` supplies the default."""

    name: str
    number_type: type[int | float]
    min_value: float
    max_value: float | None = None

    def validate(self, value: float) -> None:
        if self.max_value is None:
            if value < self.min_value:
                raise UserError(f"{self.name} must be at least {self.min_value}.")
        elif not self.min_value <= value <= self.max_value:
            raise UserError(f"{self.name} must be from {self.min_value} to {self.max_value}.")

    def build_form_field(self, **field_options: Any) -> forms.Field:
        field_class = forms.IntegerField if self.number_type is int else forms.FloatField
        return field_class(**self._get_range(), required=False, **field_options)

    def build_percentage_field(self, *, initial: float, **field_options: Any) -> forms.Field:
        """Return a form field that shows this fraction, and its `initial` value, as a percentage."""
        percentage_range: dict[str, Any] = {name: round(100 * limit) for name, limit in self._get_range().items()}
        return PercentageField(**percentage_range, initial=round(100 * initial), required=False, **field_options)

    def build_serializer_field(self, **field_options: Any) -> serializers.Field[Any, Any, Any, Any]:
        field_class = serializers.IntegerField if self.number_type is int else serializers.FloatField
        return field_class(**self._get_range(), required=False, **field_options)

    def _get_range(self) -> dict[str, Any]:
        return {"min_value": self.min_value, "max_value": self.max_value}


class PercentageField(forms.FloatField):
    """Accepts a percentage and returns it as a fraction."""

    def clean(self, value: Any) -> float | None:
        percentage = super().clean(value)
        return None if percentage is None else float(percentage) / 100


SIZE = NumericOption("size", int, min_value=1)
RATINGS_PER_CHART = NumericOption("ratings_per_chart", int, min_value=1, max_value=20)
SHARE_RATED_TWICE = NumericOption("share_rated_twice", float, min_value=0, max_value=1)
SEED = NumericOption("seed", int, min_value=0, max_value=MAX_SEED)
PASS_KAPPA = NumericOption("pass_kappa", float, min_value=0, max_value=1)
RULE_FRACTION = NumericOption("enrichment.share", float, min_value=0.01, max_value=0.99)
