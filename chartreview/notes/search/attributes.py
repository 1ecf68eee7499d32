"""Filtering notes by their attributes, which are the extra columns of the imported file."""

from collections import defaultdict
from typing import Any

from django.db import models
from django.db.models import Case, F, Func, Q, QuerySet, Value, When
from django.db.models.functions import Cast, Coalesce, Replace
from django.db.models.lookups import Exact, GreaterThanOrEqual, IsNull, LessThanOrEqual, Regex

from chartreview.notes.models import Note
from chartreview.studies.models import Study

# Python and PostgreSQL read these alike. "1,234" matches both.
DECIMAL_COMMA_PATTERN = r"^[+-]?([0-9]{0,18}|[1-9][0-9]{0,2}(\.[0-9]{3}){1,5}),[0-9]{1,18}$"
GROUPING_COMMA_PATTERN = r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3}){1,5}(\.[0-9]{1,18})?$"


class AttributeComparison(models.TextChoices):
    IS = "is", "is"
    IS_NOT = "is_not", "is not"
    AT_LEAST = "at_least", "is at least"
    AT_MOST = "at_most", "is at most"

    @property
    def is_numeric(self) -> bool:
        return self in (AttributeComparison.AT_LEAST, AttributeComparison.AT_MOST)


class AttributeText(Func):
    """The value of a note's attribute. Django's key transform would treat a name such as "2024" as an array index."""

    output_field: models.Field[Any, Any] = models.TextField()
    # `arg_joiner` completes each template, as in `json_each(attributes) WHERE key = name`.
    templates_by_vendor = {
        "sqlite": "(SELECT value FROM json_each(%(expressions)s)",
        "postgresql": "(SELECT value FROM jsonb_each_text(%(expressions)s)",
    }
    arg_joiner = ") WHERE key = "

    def __init__(self, name: str) -> None:
        super().__init__(F("attributes"), Value(name))

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        return super().as_sql(compiler, connection, template=self.templates_by_vendor[connection.vendor])


class AttributeNumber(AttributeText):
    """The value of a note's attribute as a number, or NULL if it is not one in the notation of SQL."""

    output_field = models.FloatField()
    templates_by_vendor = {
        "sqlite": "(SELECT CASE WHEN CAST(value AS REAL) = +value THEN CAST(value AS REAL) END "
        "FROM json_each(%(expressions)s)",
        "postgresql": r"(SELECT CASE WHEN value ~ '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?$' "
        "THEN value::numeric END FROM jsonb_each_text(%(expressions)s)",
    }


def _build_number(name: str, study: Study) -> Coalesce:
    """Build the attribute `name` as a number, written with either decimal separator and with or without grouping.

    "1,234" has a decimal comma if other values of its file can only be read so. The database evaluates these cases
    lazily, so values in the notation of SQL cost nothing more.
    """
    text = AttributeText(name)
    has_decimal_comma = Q(Regex(text, DECIMAL_COMMA_PATTERN))
    has_grouping_comma = Q(Regex(text, GROUPING_COMMA_PATTERN))
    decimal_comma_imports = Note.objects.filter(has_decimal_comma, ~has_grouping_comma, study=study).values("source")
    with_decimal_point = Replace(Replace(text, Value(".")), Value(","), Value("."))
    normalized_text = Case(
        When(IsNull(text, True), then=None),
        When(has_decimal_comma & ~has_grouping_comma, then=with_decimal_point),
        When(has_decimal_comma & Q(source__in=decimal_comma_imports), then=with_decimal_point),
        When(has_grouping_comma, then=Replace(text, Value(","))),
        output_field=models.TextField(),
    )
    exact_number: models.Field[Any, Any] = models.DecimalField(max_digits=36, decimal_places=18)
    return Coalesce(AttributeNumber(name), Cast(normalized_text, exact_number), output_field=models.FloatField())


def filter_by_attribute(study: Study, notes: QuerySet[Note], name: str, comparison: str, value: str) -> QuerySet[Note]:
    """Return the `notes` whose attribute `name` satisfies `comparison` with `value`. A missing one satisfies none."""
    match AttributeComparison(comparison):
        case AttributeComparison.IS:
            return notes.filter(Exact(AttributeText(name), value))
        case AttributeComparison.IS_NOT:
            return notes.filter(~Q(Exact(AttributeText(name), value)))
        case AttributeComparison.AT_LEAST:
            return notes.filter(GreaterThanOrEqual(_build_number(name, study), float(value)))
        case AttributeComparison.AT_MOST:
            return notes.filter(LessThanOrEqual(_build_number(name, study), float(value)))


def collect_attribute_values(notes: QuerySet[Note], max_value_count: int) -> dict[str, set[str]]:
    """Return the distinct values of each attribute of `notes`, or an empty set if they exceed `max_value_count`."""
    values_by_name: dict[str, set[str]] = defaultdict(set)
    for attributes in notes.values_list("attributes", flat=True).iterator():
        for name, value in attributes.items():
            if len(values_by_name[name]) <= max_value_count:
                values_by_name[name].add(str(value))
    return {name: values if len(values) <= max_value_count else set() for name, values in values_by_name.items()}
