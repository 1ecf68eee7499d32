"""A loopback TCP proxy that delays HTTP traffic, including requests that outlive the page which sent them."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

BUFFER_SIZE = 2**16


class SlowLink(socketserver.ThreadingTCPServer):
    daemon_threads = True
    post_delay = 0
    """Seconds before a POST request reaches the server."""
    page_delay = 0
    """Seconds before the response to a GET request reaches the client."""

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), ProxyRequestHandler)
        self.server_port = server_port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


class ProxyRequestHandler(socketserver.BaseRequestHandler):
    response_delay = 0

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream:
            responses = threading.Thread(target=self.forward_responses, args=[upstream], daemon=True)
            responses.start()
            while data := self.request.recv(BUFFER_SIZE):
                if data.startswith(b"POST "):
                    time.sleep(self.server.post_delay)
                self.response_delay = self.server.page_delay if data.startswith(b"GET ") else 0
                upstream.sendall(data)

    def forward_responses(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(BUFFER_SIZE):
                if data.startswith(b"HTTP/"):
                    time.sleep(self.response_delay)
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_WR)


@contextmanager
def open_slow_link(server_port):
    with SlowLink(server_port) as link:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        try:
            yield link
        finally:
            link.shutdown()
