"""The ASGI application that uvicorn runs, which passes requests to Django's WSGI handler on a fixed thread pool.

Django's own ASGI handler is not used, because it loads a synchronous streaming response into memory and opens a
database connection for each request.
"""

import asyncio
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from typing import IO, Any

from a2wsgi import WSGIMiddleware
from a2wsgi.asgi_typing import Receive, Send

from chartreview.lib.outages import DISK_FULL_MESSAGE, is_disk_full

IDLE_TIMEOUT_SECONDS = 120
MAX_IN_MEMORY_BODY_BYTES = 2**19
MULTIPART_OVERHEAD_BYTES = 2**20

# Keys that this module adds to the ASGI scope.
BODY_KEY = "chartreview.body"
DISCONNECTED_KEY = "chartreview.disconnected"


class RequestRejectedError(Exception):
    """The request body could not be received, so the request does not reach Django."""

    def __init__(self, status: HTTPStatus, message: str = "") -> None:
        super().__init__(message or status.phrase)
        self.status = status


class WSGIGateway:
    """Runs a WSGI application so that slow or disconnected clients cannot exhaust its threads.

    A request gets a thread only once its whole body has arrived, so a truncated body never passes for a complete one.
    A streaming response ends when its client disconnects or stops reading.
    """

    def __init__(self, application: Callable[..., Any], *, thread_count: int, max_upload_bytes: int) -> None:
        self._application = application
        self._max_body_bytes = max_upload_bytes + MULTIPART_OVERHEAD_BYTES
        self._adapter = WSGIMiddleware(self._call_application, workers=thread_count)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # A large body overflows to an unnamed file, which the settings place in the private data directory.
        with tempfile.SpooledTemporaryFile(max_size=MAX_IN_MEMORY_BODY_BYTES) as body:
            try:
                await self._receive_body(scope, receive, body)
            except RequestRejectedError as error:
                await _send_rejection(send, error)
            else:
                await self._send_response(scope, receive, send, body)

    async def _receive_body(self, scope: dict[str, Any], receive: Receive, body: IO[bytes]) -> None:
        declared_size = int(dict(scope["headers"]).get(b"content-length", 0))
        self._check_body_size(declared_size)
        received_size = 0
        has_more = True
        while has_more:
            chunk, has_more = await _receive_chunk(receive)
            received_size += len(chunk)
            self._check_body_size(received_size)  # A chunked body declares no size.
            # After a full disk the rest is discarded, because a client reads no response until it has sent its body.
            if not body.closed:
                _write_or_close(body, chunk)
        if body.closed:
            raise RequestRejectedError(HTTPStatus.SERVICE_UNAVAILABLE, DISK_FULL_MESSAGE)

    def _check_body_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise RequestRejectedError(HTTPStatus.CONTENT_TOO_LARGE)

    async def _send_response(self, scope: dict[str, Any], receive: Receive, send: Send, body: IO[bytes]) -> None:
        disconnected = threading.Event()

        async def wait_for_disconnect() -> None:
            await receive()  # After the body, the only message is "http.disconnect".
            disconnected.set()

        async def send_with_timeout(message: Any) -> None:
            # An exception here would leave the adapter's thread waiting on a full queue, so messages are dropped.
            if disconnected.is_set():
                return
            try:
                async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
                    await send(message)
            except TimeoutError:
                disconnected.set()

        # WSGI maps "-" and "_" to the same character, so X_Forwarded_For could overwrite the proxy's X-Forwarded-For.
        headers = [(name, value) for name, value in scope["headers"] if b"_" not in name]
        adapter_scope: Any = scope | {"headers": headers, BODY_KEY: body, DISCONNECTED_KEY: disconnected}
        disconnect_task = asyncio.create_task(wait_for_disconnect())
        try:
            await self._adapter(adapter_scope, receive, send_with_timeout)
        finally:
            disconnect_task.cancel()

    def _call_application(self, environ: Any, start_response: Any) -> Iterator[bytes]:
        """Yield the chunks of the response. The adapter calls this on a pool thread."""
        scope = environ["asgi.scope"]
        body = scope[BODY_KEY]
        environ["CONTENT_LENGTH"] = str(body.tell())
        body.seek(0)
        environ["wsgi.input"] = body
        with closing(self._application(environ, start_response)) as response:
            for chunk in response:
                if scope[DISCONNECTED_KEY].is_set():
                    return
                yield chunk


async def _receive_chunk(receive: Receive) -> tuple[bytes, bool]:
    """Return the next chunk of the request body, and whether more follows."""
    try:
        async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
            message = await receive()
    except TimeoutError:
        raise RequestRejectedError(HTTPStatus.REQUEST_TIMEOUT) from None
    if message["type"] != "http.request":
        raise RequestRejectedError(HTTPStatus.BAD_REQUEST)  # The client has disconnected.
    return message.get("body", b""), message.get("more_body", False)


def _write_or_close(body: IO[bytes], chunk: bytes) -> None:
    """Append `chunk` to `body`. If the disk is full, close `body`, which frees its space."""
    try:
        body.write(chunk)
        body.flush()
    except OSError as error:
        with suppress(OSError):  # Closing repeats the failed write.
            body.close()
        if not is_disk_full(error):
            raise


async def _send_rejection(send: Send, error: RequestRejectedError) -> None:
    content = str(error).encode()
    headers = [(b"content-type", b"text/plain; charset=utf-8"), (b"content-length", str(len(content)).encode())]
    await send({"type": "http.response.start", "status": error.status.value, "headers": headers})
    await send({"type": "http.response.body", "body": content})
