"""The gateway between uvicorn and Django, driven by a simulated ASGI server."""

import asyncio
import errno
import tempfile
from itertools import count

import pytest

from chartreview.lib.outages import DISK_FULL_MESSAGE
from chartreview.server import gateway

DISCONNECT = {"type": "http.disconnect"}


class Exchange:
    """One request to a WSGI application that records its input and responds with `response_chunks`."""

    def __init__(self, messages, *, headers=(), response_chunks=(b"ok",), client_reads=True):
        self.messages = list(messages)
        self.response_chunks = response_chunks
        self.client_reads = client_reads
        self.environ = None
        self.request_body = None
        self.is_response_closed = False
        self.sent_messages = []
        scope = {"type": "http", "http_version": "1.1", "method": "POST", "path": "/", "query_string": b""}
        application = gateway.WSGIGateway(self.respond, thread_count=1, max_upload_bytes=0)
        asyncio.run(asyncio.wait_for(application(scope | {"headers": headers}, self.receive, self.send), timeout=30))

    @property
    def status(self):
        return self.sent_messages[0]["status"]

    def respond(self, environ, start_response):
        self.environ = environ
        self.request_body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        start_response("200 OK", [])
        try:
            yield from self.response_chunks
        finally:
            self.is_response_closed = True

    async def receive(self):
        if not self.messages:
            await asyncio.Event().wait()
        return self.messages.pop(0)

    async def send(self, message):
        if not self.client_reads:
            await asyncio.Event().wait()
        self.sent_messages.append(message)


def build_body_message(body, *, more_body=False):
    return {"type": "http.request", "body": body, "more_body": more_body}


def generate_endless_chunks():
    return (b"chunk" for _ in count())


@pytest.fixture
def _short_timeout(monkeypatch):
    monkeypatch.setattr(gateway, "IDLE_TIMEOUT_SECONDS", 0.05)


@pytest.mark.parametrize("size", [3, gateway.MAX_IN_MEMORY_BODY_BYTES], ids=["in memory", "on disk"])
def test_a_chunked_body_reaches_the_application_complete(size):
    exchange = Exchange([build_body_message(b"a" * size, more_body=True), build_body_message(b"end")])
    assert exchange.request_body == b"a" * size + b"end"
    assert exchange.status == 200


def test_large_bodies_are_buffered_in_the_private_data_directory(settings):
    assert tempfile.gettempdir() == str(settings.HOME / "tmp")


def test_a_declared_size_above_the_limit_is_rejected_before_the_body_is_read():
    exchange = Exchange([build_body_message(b"a")], headers=[(b"content-length", b"%d" % 2**40)])
    assert (exchange.status, exchange.environ, len(exchange.messages)) == (413, None, 1)


def test_a_chunked_body_above_the_limit_is_rejected():
    exchange = Exchange([build_body_message(bytes(gateway.MULTIPART_OVERHEAD_BYTES), more_body=True)] * 2)
    assert (exchange.status, exchange.environ) == (413, None)


def test_a_truncated_body_does_not_reach_the_application():
    exchange = Exchange([build_body_message(b"a", more_body=True), DISCONNECT])
    assert exchange.environ is None


@pytest.mark.usefixtures("_short_timeout")
def test_a_stalled_upload_times_out():
    exchange = Exchange([build_body_message(b"a", more_body=True)])
    assert (exchange.status, exchange.environ) == (408, None)


def test_a_full_disk_is_reported_after_the_rest_of_the_body_is_read(monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", raise_disk_full)
    exchange = Exchange([build_body_message(b"a", more_body=True), build_body_message(b"b")])
    assert (exchange.status, exchange.environ, exchange.messages) == (503, None, [])
    assert exchange.sent_messages[1]["body"].decode() == DISK_FULL_MESSAGE


def test_a_header_with_underscores_cannot_alter_the_one_with_hyphens():
    headers = [(b"x-forwarded-for", b"from the proxy"), (b"x_forwarded_for", b"from the client")]
    exchange = Exchange([build_body_message(b"")], headers=headers)
    assert exchange.environ["HTTP_X_FORWARDED_FOR"] == "from the proxy"


def test_a_streaming_response_ends_when_the_client_disconnects():
    exchange = Exchange([build_body_message(b""), DISCONNECT], response_chunks=generate_endless_chunks())
    assert exchange.is_response_closed


@pytest.mark.usefixtures("_short_timeout")
def test_a_streaming_response_ends_when_the_client_stops_reading():
    exchange = Exchange([build_body_message(b"")], response_chunks=generate_endless_chunks(), client_reads=False)
    assert exchange.is_response_closed
