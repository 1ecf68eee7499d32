"""Strict validation of API input.

REST framework ignores unknown fields and parameters, so a misspelt filter would silently give a wrong result.
"""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import BigIntegerField
from django.utils.datastructures import MultiValueDict
from rest_framework.fields import DictField, ListField, MultipleChoiceField
from rest_framework.serializers import BaseSerializer, ListSerializer, Serializer, ValidationError
from rest_framework.viewsets import GenericViewSet

from chartreview.lib.api.schema import DeclaredInput, get_declared_input
from chartreview.lib.exceptions import UserError

PAGINATION_PARAMETERS = ("cursor", "page_size")
READ_METHODS = ("GET", "HEAD")
LIST_FIELD_TYPES = (ListField, ListSerializer)
UNSTORABLE_CHARACTER_PATTERN = re.compile(r"[\0\ud800-\udfff]")  # NUL and lone surrogates
MAX_QUOTED_NAME_LENGTH = 60


def get_validated_data(serializer: BaseSerializer[Any], *, ignored_fields: Collection[str] = ()) -> dict[str, Any]:
    """Validate the input of `serializer` and return it.

    Also reject fields that neither `serializer` nor `ignored_fields` names, and values that the database cannot store.
    Every request body and query passes through here, so individual fields need no such checks.
    """
    _reject_unknown_fields(serializer, serializer.initial_data, ignored_fields=ignored_fields)
    serializer.is_valid(raise_exception=True)
    data = dict(serializer.validated_data)
    message = "It holds a number or a character that cannot be stored."
    errors = {name: [message] for name, value in data.items() if not _is_storable(value)}
    if errors:
        raise ValidationError(errors)
    return data


def reject_undeclared_input(view: GenericViewSet[Any]) -> None:
    """Reject query parameters, and a request body, that the current action of `view` does not declare."""
    action = getattr(view, view.action or "", None)
    if action is None:
        return  # REST framework responds with 405.
    declared_input = get_declared_input(action)
    request = view.request
    if request.query_params:
        known_names = _list_query_parameters(view, declared_input)
        for name, values in request.query_params.lists():
            _require_known_name("parameter", name, known_names)
            _require_single_value(name, values)
    accepts_body = declared_input.accepts_body and request.method != "DELETE"
    if request.method not in READ_METHODS and not accepts_body:
        _reject_unknown_fields(Serializer(), request.data)


def _list_query_parameters(view: GenericViewSet[Any], declared_input: DeclaredInput) -> list[str]:
    names: list[str] = []
    for serializer_class in declared_input.query_serializers:
        names += serializer_class().get_fields()
    if view.request.method in READ_METHODS and view.pagination_class and view.action != "retrieve":
        names += PAGINATION_PARAMETERS
    return names


def _reject_unknown_fields(
    field: object, data: object, *, ignored_fields: Collection[str] = (), prefix: str = ""
) -> None:
    """Check the keys of `data` against `field` recursively. Values of the wrong type are left to the serializer."""
    if isinstance(field, LIST_FIELD_TYPES) and isinstance(data, list):
        for item in data:
            _reject_unknown_fields(field.child, item, prefix=prefix)
    elif isinstance(field, Serializer) and isinstance(data, Mapping):
        for key in data:
            name = _get_field_name(field, data, key)
            if name not in ignored_fields:
                _require_known_name("field", name, field.fields, prefix=prefix)
        for name, child in field.fields.items():
            if isinstance(data, MultiValueDict) and not isinstance(child, (*LIST_FIELD_TYPES, MultipleChoiceField)):
                _require_single_value(prefix + name, data.getlist(name))
            if isinstance(child, (*LIST_FIELD_TYPES, Serializer)):
                _reject_unknown_fields(child, child.get_value(data), prefix=f"{prefix}{name}.")


def _get_field_name(serializer: Serializer[Any], data: Mapping[str, object], key: str) -> str:
    """Return the field that `key` belongs to. Form data has keys such as `enrichment.share` and `raters[0]`."""
    outer_name = re.split(r"[.\[]", key)[0]
    is_nested = isinstance(serializer.fields.get(outer_name), (*LIST_FIELD_TYPES, DictField, Serializer))
    return outer_name if is_nested and isinstance(data, MultiValueDict) else key


def _is_storable(value: object) -> bool:
    match value:
        case str():
            return not UNSTORABLE_CHARACTER_PATTERN.search(value)
        case int():
            return abs(value) <= BigIntegerField.MAX_BIGINT
        case float():
            return math.isfinite(value)
        case Mapping():
            return all(map(_is_storable, value.items()))
        case list() | tuple():
            return all(map(_is_storable, value))
    return True


def _require_known_name(noun: str, name: str, known_names: Collection[str], *, prefix: str = "") -> None:
    if name not in known_names:
        advice = f"Use: {', '.join(known_names)}." if known_names else "None is taken here."
        raise UserError(f"There is no {noun} {prefix + name[:MAX_QUOTED_NAME_LENGTH]!a}. {advice}")


def _require_single_value(name: str, values: Collection[object]) -> None:
    if len(values) > 1:
        raise UserError(f"Give {name!a} only once.")
