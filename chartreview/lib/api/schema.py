"""Declarations of what an API action accepts, from which both the OpenAPI schema and request validation follow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.serializers import Serializer

_DECLARATION_ATTRIBUTE = "declared_input"


@dataclass(frozen=True)
class DeclaredInput:
    """The input that an action accepts, apart from its path and pagination parameters."""

    query_serializers: tuple[type[Serializer[Any]], ...] = ()
    accepts_body: bool = True


def declare_schema[Action: Callable[..., Any]](**options: Any) -> Callable[[Action], Action]:
    """Apply drf-spectacular's `extend_schema(**options)` to a viewset action, and record the input that it declares.

    The serializer classes in `parameters` declare the query parameters. `request=None` declares that there is no body.
    """
    parameters = options.get("parameters", ())
    declared_input = DeclaredInput(
        query_serializers=tuple(parameter for parameter in parameters if isinstance(parameter, type)),
        accepts_body="request" not in options or options["request"] is not None,
    )

    def decorate(action: Action) -> Action:
        setattr(action, _DECLARATION_ATTRIBUTE, declared_input)
        return extend_schema(**options)(action)

    return decorate


def get_declared_input(action: Callable[..., Any]) -> DeclaredInput:
    """Return what `declare_schema` recorded for `action`. The default is a body and no query parameters."""
    return getattr(action, _DECLARATION_ATTRIBUTE, DeclaredInput())
