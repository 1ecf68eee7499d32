"""Formats an audit event as a sentence."""

from collections.abc import Mapping
from string import Formatter

from chartreview.studies.audit.messages import (
    accounts,
    classifiers,
    erasure,
    imports,
    jobs,
    ratings,
    reads,
    reviews,
    rounds,
)
from chartreview.studies.models import AuditEvent

MESSAGES: dict[str, str] = {
    action: template
    for module in (accounts, classifiers, erasure, imports, jobs, ratings, reads, reviews, rounds)
    for action, template in module.MESSAGES.items()
}


def format_event(event: AuditEvent) -> str:
    """Return the message for `event`. Details that its template omits are appended, so that none is hidden."""
    details = {key: _format_value(value) for key, value in event.detail.items()}
    template = _select_template(event.action, details)
    message = template.format_map(details)
    placeholders = _get_placeholders(template)
    omitted = [f"{key.replace('_', ' ')}: {value}" for key, value in details.items() if key not in placeholders]
    return f"{message} ({'; '.join(omitted)})" if omitted else message


def _select_template(action: str, details: Mapping[str, str]) -> str:
    """Return the template of `action`, or its name in words if it has none or `details` lacks a placeholder."""
    template = MESSAGES.get(action)
    if template and _get_placeholders(template) <= details.keys():
        return template
    return action.replace(".", " ").replace("_", " ").capitalize()


def _get_placeholders(template: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def _format_value(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | []:
            return "none"
        case list():
            return ", ".join(map(str, value))
    return str(value)
