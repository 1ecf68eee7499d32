"""Prints the names that users' programs rely on: commands, options, settings, export columns and API fields.

Usage: python -m tests.compatibility.interface
"""

import io
import json
import os
import re
from collections import UserDict
from unittest import mock

import django
import environ
from django.core.management import call_command, get_commands, load_command_class

PRODUCT_PACKAGES = ("chartreview", "annotations", "phenotyping")
# The other single sign-on settings are read only if these are set.
PROVIDER_ENVIRONMENT = {
    "CHARTREVIEW_OIDC_ISSUER": "https://login.example.org",
    "CHARTREVIEW_OIDC_CLIENT_ID": "client",
    "CHARTREVIEW_OIDC_CLIENT_SECRET": "secret",
    "CHARTREVIEW_BEHIND_TLS_PROXY": "true",
}


class RecordingEnvironment(UserDict):
    def __init__(self, variables):
        super().__init__(variables)
        self.read_names = set()

    def __getitem__(self, name):
        self.read_names.add(name)
        return super().__getitem__(name)


def set_up_and_list_settings():
    environment = RecordingEnvironment(os.environ | PROVIDER_ENVIRONMENT)
    os.environ["DJANGO_SETTINGS_MODULE"] = "chartreview.settings"
    with mock.patch.object(environ.Env, "ENVIRON", environment):
        django.setup()
    return [f"setting {name}" for name in environment.read_names]


def list_commands():
    for name, app in get_commands().items():
        if app.startswith(PRODUCT_PACKAGES):
            usage = " ".join(load_command_class(app, name).create_parser("chartreview", name).format_usage().split())
            yield f"command {name}"
            yield from (f"command {name} {option}" for option in re.findall(r"--[\w-]+", usage))
            for option, choices in re.findall(r"(--[\w-]+ )?\{(.*?)\}", usage):
                yield from (f"command {name} {option}{choice}" for choice in choices.split(","))


def list_export_columns():
    from phenotyping.exports.registry import EXPORTS

    return [f"export {table} {column}" for table, export in EXPORTS.items() for column in export.columns]


def list_fields(schema, components):
    """Yield the dotted path of each field in a JSON schema, and each value of an enumeration."""
    if "$ref" in schema:
        schema = components[schema["$ref"].rpartition("/")[2]]
    for part in [*schema.get("allOf", ()), *schema.get("oneOf", ()), *filter(None, [schema.get("items")])]:
        yield from list_fields(part, components)
    yield from (f"={value}" for value in schema.get("enum", ()))
    for name, field in schema.get("properties", {}).items():
        yield f".{name}"
        yield from (f".{name}{path}" for path in list_fields(field, components))


def list_api_names():
    from drf_spectacular.management.commands import spectacular

    output = io.StringIO()
    call_command(spectacular.Command(), format="openapi-json", stdout=output)
    schema = json.loads(output.getvalue())
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            prefix = f"api {method.upper()} {path.removeprefix('/api/studies/{study_id}/')}"
            yield prefix
            yield from (
                f"{prefix} ?{parameter['name']}"
                for parameter in operation.get("parameters", ())
                if parameter["in"] == "query"
            )
            for role, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
                for content in body.get("content", {}).values():
                    fields = list_fields(content["schema"], schema["components"]["schemas"])
                    yield from (f"{prefix} {role}{field}" for field in fields)


if __name__ == "__main__":
    names = {*set_up_and_list_settings(), *list_commands(), *list_export_columns(), *list_api_names()}
    print(*sorted(names), sep="\n")
