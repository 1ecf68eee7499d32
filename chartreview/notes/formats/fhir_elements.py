"""Reading the elements of a FHIR resource. An element of an unexpected JSON type counts as absent."""

from functools import cache, partial
from typing import Any

from chartreview.notes.formats.clinical_records import Version, choose_timestamp

NOTE_RESOURCE_TYPES = ("DocumentReference", "DiagnosticReport")
NON_PATIENT_SUBJECT_TYPES = ("Group", "Practitioner", "Device", "Location", "Organization", "Medication", "Substance")
MAX_VERSION_DIGITS = 15
# When the note was written, or failing that, when its service ended. The start of the service is never used, since a
# discharge summary would then be dated at admission.
TIMESTAMP_PATHS = (
    "content.attachment.creation",
    "created",  # STU3
    "date",
    "indexed",  # STU3
    "issued",
    "presentedForm.creation",
    "context.period.end",
    "period.end",  # R5
    "effectivePeriod.end",
    "effectiveDateTime",
)

type Resource = dict[str, Any]


def list_elements(parent: Any, path: str) -> list[Any]:
    """Return every value at the dotted `path`, through any arrays."""
    name, _, remaining_path = path.partition(".")
    child = parent.get(name) if isinstance(parent, dict) else None
    if child is None:
        return []
    children = child if isinstance(child, list) else [child]
    if not remaining_path:
        return children
    return [value for item in children for value in list_elements(item, remaining_path)]


def get_string(parent: Any, *paths: str) -> str:
    """Return the text at the first of the dotted `paths` that has any, or "". An array stands for its first item."""
    for path in paths:
        value = parent
        try:
            for name in _split_path(path):
                value = value.get(name)
                if value is None:
                    break
                if isinstance(value, list):
                    value = value[0]
        except AttributeError, IndexError:
            continue
        if value and isinstance(value, str):
            return value
        if isinstance(value, int):
            return str(value)
    return ""


def list_attachments(resource: Resource) -> list[Any]:
    return list_elements(resource, "content.attachment") or list_elements(resource, "presentedForm")


def read_metadata(resource: Resource) -> dict[str, str]:
    # `context` is an object in R4, and the encounter references themselves in R5.
    encounters = list_elements(resource, "context.encounter") or list_elements(resource, "encounter")
    encounters = encounters or list_elements(resource, "context")
    return {
        "note_id": get_string(resource, "id", "masterIdentifier.value", "identifier.value"),
        "patient_id": _get_patient_id(resource),
        "encounter_id": _get_referenced_id(resource, encounters[0]) if encounters else "",
        "written_at": choose_timestamp(map(partial(get_string, resource), TIMESTAMP_PATHS)),
        "note_type": get_string(resource, "type.text", "type.coding.display", "type.coding.code")
        or get_string(resource, "code.text", "code.coding.display", "code.coding.code"),
        "status": get_string(resource, "docStatus", "status"),
        "author": get_string(resource, "author.display", "resultsInterpreter.display", "performer.display"),
        "description": get_string(resource, "description"),
    }


def parse_version(resource: Resource) -> Version:
    meta = resource.get("meta", {})
    version_id = get_string(meta, "versionId")
    is_number = version_id.isdecimal() and len(version_id) <= MAX_VERSION_DIGITS
    return int(version_id) if is_number else 0, get_string(meta, "lastUpdated")


def list_identifier_names(parent: Any) -> list[str]:
    """Return each business identifier of a resource or a Reference as `system|value`."""
    identifiers = list_elements(parent, "masterIdentifier") + list_elements(parent, "identifier")
    values = [(get_string(identifier, "system"), get_string(identifier, "value")) for identifier in identifiers]
    return [f"{system}|{value}" for system, value in values if value]


def list_replaced_names(resource: Resource) -> list[str]:
    """Return the URLs, or else the identifiers, of the documents that `resource` replaces."""
    names = []
    for relation in list_elements(resource, "relatesTo"):
        if get_string(relation, "code", "code.coding.code") != "replaces":
            continue
        for target in list_elements(relation, "target"):
            url = get_string(target, "reference")
            names += [url, to_relative_url(url)] if url else list_identifier_names(target)
    return names


def resolve_contained(resource: Resource, url: str) -> Resource | None:
    """Return the contained resource that a `url` such as `#patient` names."""
    if not url.startswith("#"):
        return None
    return next((item for item in list_elements(resource, "contained") if get_string(item, "id") == url[1:]), None)


def to_relative_url(url: str) -> str:
    """Return `Patient/7` for `https://…/Patient/7/_history/2`, and `system|7` for `Patient?identifier=system|7`."""
    if "?identifier=" in url:
        return url.partition("?identifier=")[2]
    return "/".join(url.partition("/_history")[0].split("/")[-2:])


def extract_id(url: str) -> str:
    """Return `7` for `https://…/Patient/7`, for `urn:uuid:7` and for `system|7`."""
    return to_relative_url(url).rpartition("|")[2].rpartition("/")[2].removeprefix("urn:uuid:")


@cache
def _split_path(path: str) -> list[str]:
    return path.split(".")


def _get_patient_id(resource: Resource) -> str:
    subject = resource.get("subject")
    url = get_string(subject, "reference")
    if url.startswith("#"):
        subject_type = get_string(resolve_contained(resource, url), "resourceType")
    else:
        subject_type = get_string(subject, "type") or to_relative_url(url).partition("/")[0]
    return "" if subject_type in NON_PATIENT_SUBJECT_TYPES else _get_referenced_id(resource, subject)


def _get_referenced_id(resource: Resource, reference: Any) -> str:
    """Return `7` for a Reference to `Patient/7`, to `urn:uuid:7`, or to a resource with the identifier 7."""
    url = get_string(reference, "reference")
    if url and not url.startswith("#"):
        return extract_id(url)
    # A contained resource's own id is local to its container, so it identifies nobody.
    identifiers = list_elements(resolve_contained(resource, url), "identifier") + list_elements(reference, "identifier")
    record_numbers = [item for item in identifiers if "MR" in list_elements(item, "type.coding.code")]
    return get_string({"identifier": record_numbers or identifiers}, "identifier.value")
