"""Lists every URL of the product, and fills in its arguments with objects that exist."""

import re

from django.urls import URLResolver, get_resolver

from annotations.labels.models import Dispute
from annotations.rating.models import Rating
from annotations.rounds.models import Worksheet
from tests.access import create_url_objects


def list_routes(patterns=None, prefix="/"):
    """Yield the name and the route of every URL pattern."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from list_routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern.name, prefix + str(pattern.pattern)


def get_url_arguments(study, chart):
    """Return a primary key for each kind of object. `chart` needs a prediction, a label, a rating and a dispute."""
    model = study.phenotypes.first().trained_models.get(active=True)
    return {
        "study": study.pk,
        "member": study.members.get(user__username="bystander").pk,
        "job": study.jobs.first().pk,
        "phenotype": model.phenotype_id,
        "model": model.pk,
        "chart": chart.pk,
        "note": chart.notes.get().pk,
        "prediction": model.predictions.get(chart=chart).pk,
        "label": chart.labels.filter(current=True).first().pk,
        "round": study.rounds.first().pk,
        "worksheet": Worksheet.objects.filter(item__chart=chart).first().pk,
        "rating": Rating.objects.filter(submission__chart=chart).first().pk,
        "dispute": Dispute.objects.filter(chart=chart).first().pk,
        "table": "predictions",
    } | create_url_objects(study, chart)


def build_url(name, route, url_arguments):
    def get_argument(match):
        object_name = name.split("-")[1].removesuffix("s") if match[1] == "pk" else match[1].removesuffix("_id")
        return str(url_arguments.get(object_name, "x"))

    return re.sub(r"<(?:\w+:)?(\w+)>", get_argument, route)


def request_url(client, url, data=None, method="get"):
    """Request `url`, with POST if it rejects `method`, and read the whole response into its `body` attribute."""
    response = getattr(client, method)(url, data)
    if response.status_code == 405:
        return request_url(client, url, data, "post")
    response.body = b"".join(response.streaming_content) if response.streaming else response.content
    return response
