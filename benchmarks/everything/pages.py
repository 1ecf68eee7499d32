"""Times every page and endpoint in process, within a transaction that is rolled back."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import median_low
from typing import Any

from django.contrib.messages import ERROR, get_messages
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client

from benchmarks.everything.fixtures import RequestFixtures
from benchmarks.everything.recorder import Recorder, measure_usage
from benchmarks.everything.request_specs import UNTIMED_REASONS, RequestSpec, build_request_specs
from benchmarks.everything.results import Measurement
from benchmarks.usage import NotTimedError
from chartreview.lib.gc_tuning import freeze_imported_objects
from chartreview.studies.models import User
from tests.access import ALLOWED_ROLES
from tests.support.urls import build_url, list_routes

REPEAT_COUNT = 4
MAX_SECONDS_PER_URL = 12
URLS_TIMED_WHILE_BLINDED = "home charts chart search cohort model-charts agreement api-charts-list api-predictions-list"


@dataclass
class UrlRequest:
    name: str
    route: str
    request: RequestSpec
    fixtures: RequestFixtures

    @property
    def title(self) -> str:
        return " ".join(filter(None, [self.request.method.upper(), self.name, self.request.note]))

    def prepare(self) -> Callable[[], Any]:
        """Do the untimed set-up, and return a function that sends the request."""
        request = self.request
        client = Client(headers={"host": "localhost"}, raise_request_exception=False)
        client.handler.load_middleware()  # as a server has done before its first request
        allowed_roles = ALLOWED_ROLES[self.name]
        username = request.username or (
            "bystander" if "rater" in allowed_roles and "admin" not in allowed_roles else "ada"
        )
        client.force_login(User.objects.get(username=username))
        url = build_url(self.name, self.route, self.fixtures.url_arguments | request.url_arguments())
        data = request.data() if callable(request.data) else request.data
        has_file = any(isinstance(value, Path) for value in data.values())
        data = {
            key: ContentFile(item.read_bytes(), item.name) if isinstance(item, Path) else item
            for key, item in data.items()
        }
        as_json = request.method != "get" and not has_file and (request.json or self.name.startswith("api-"))

        def send() -> Any:
            if as_json:
                response = client.generic(request.method.upper(), url, json.dumps(data), "application/json")
            else:
                response = getattr(client, request.method)(url, data, follow=request.follow)
            for _ in response:  # a download is made as it is read
                pass
            return response

        return send


@dataclass
class RequestCatalog:
    url_arguments: dict[str, Any]
    directory: Path

    @cached_property
    def fixtures(self) -> RequestFixtures:
        return RequestFixtures(self.url_arguments, self.directory)

    def list_requests(self) -> Iterator[UrlRequest]:
        specs = build_request_specs(self.fixtures)
        for name, route in list_routes():
            if name not in UNTIMED_REASONS:
                requests = specs.get(name, [RequestSpec()])
                if name in URLS_TIMED_WHILE_BLINDED.split():
                    get_requests = [item for item in requests if item.method == "get"]
                    requests += [
                        replace(item, username="blinded", note=f"{item.note} blinded".strip()) for item in get_requests
                    ]
                yield from (UrlRequest(name, route, item, self.fixtures) for item in requests)


def time_urls(recorder: Recorder, url_arguments: dict[str, Any]) -> None:
    with freeze_imported_objects():  # as the server does
        list_requests = list(RequestCatalog(url_arguments, recorder.directory).list_requests())
    for url_request in list_requests:
        if recorder.is_selected("pages", url_request.title):
            with recorder.record("pages", url_request.title, streams=url_request.request.streams) as result:
                _time_request(url_request, result)


def _time_request(url_request: UrlRequest, result: Measurement) -> None:
    """The first request loads templates, so it counts only if it is too slow to repeat."""
    seconds: list[float] = []
    queries: list[str] = []

    def record_query(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        queries.append(sql)
        return execute(sql, *arguments)

    # A worker sees only what is committed.
    with url_request.fixtures.start_worker() if url_request.request.needs_worker else nullcontext():
        while len(seconds) < REPEAT_COUNT and sum(seconds) < MAX_SECONDS_PER_URL:
            with nullcontext() if url_request.request.needs_worker else _roll_back_afterwards():
                send = url_request.prepare()
                queries.clear()
                with measure_usage(result):
                    with connection.execute_wrapper(record_query):
                        response = send()
                    if connection.vendor == "postgresql":
                        connection.check_constraints()  # as it would on committing
                _validate_response(response)
            seconds.append(result.seconds)
    result.seconds = median_low(seconds[1:] or seconds)
    result.queries = len(queries)


@contextmanager
def _roll_back_afterwards() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _validate_response(response: Any) -> None:
    errors = [str(item) for item in get_messages(response.wsgi_request) if item.level == ERROR]
    if response.status_code >= 400 or errors:
        detail = errors or (response.content[:200] if response["Content-Type"] == "application/json" else "")
        raise NotTimedError(f"{response.status_code} {detail}. Add its request to request_specs.py.")
