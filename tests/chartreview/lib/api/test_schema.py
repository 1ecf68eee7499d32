"""Request validation and the OpenAPI schema agree on what each action accepts."""

import pytest
from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator

from chartreview.lib.api.schema import get_declared_input
from chartreview.lib.api.validation import PAGINATION_PARAMETERS


@pytest.fixture(scope="module")
def operations():
    """(OpenAPI operation, HTTP method, declared input) for every viewset action."""
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    operations = []
    for path, _, method, view in EndpointEnumerator().get_api_endpoints():
        if hasattr(view, "actions"):
            action = getattr(view.cls, view.actions[method.lower()])
            path_item = paths.get(path.replace("{pk}", "{id}")) or paths[path]
            operations.append((path_item[method.lower()], method, get_declared_input(action)))
    assert len(operations) > 100
    return operations


def test_the_declared_query_parameters_are_the_documented_ones(operations):
    for operation, _, declared_input in operations:
        documented_names = {item["name"] for item in operation.get("parameters", []) if item["in"] == "query"}
        declared_names = {name for serializer in declared_input.query_serializers for name in serializer().fields}
        assert documented_names - set(PAGINATION_PARAMETERS) == declared_names, operation["operationId"]


def test_an_action_accepts_a_body_only_if_one_is_documented(operations):
    for operation, method, declared_input in operations:
        if method in ("POST", "PUT", "PATCH"):
            assert declared_input.accepts_body == ("requestBody" in operation), operation["operationId"]
