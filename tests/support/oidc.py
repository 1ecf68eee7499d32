"""A small OpenID Connect provider on loopback. It is strict with its client, and can issue invalid tokens."""

import json
import secrets
import ssl
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT_ID = "chartreview"
CLIENT_SECRET = "the-clients-secret"
KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class OidcRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        endpoints = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
        endpoint_urls = {name: f"{issuer}/{name}" for name in endpoints}
        responses = {
            "/.well-known/openid-configuration": {"issuer": issuer, **endpoint_urls},
            "/jwks_uri": KeySet([KEY]).as_dict(private=False),
            "/userinfo_endpoint": self.server.userinfo.get(self.headers["Authorization"]),
        }
        body = responses.get(self.path)
        self.send_json(200 if body else 404, body)

    def do_POST(self):
        """The user's response at the sign-in page is posted as JSON: the claims, or null to refuse.

        A claim whose value is null is omitted. Those under the key "userinfo" go only to the UserInfo endpoint.
        """
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if url.path == "/authorization_endpoint":
            self.authorise(dict(parse_qsl(url.query)), json.loads(body))
        else:
            self.redeem_code(dict(parse_qsl(body)))

    def authorise(self, request_parameters, claims):
        code = secrets.token_hex()
        self.server.grants[code] = request_parameters, claims
        outcome = {"code": code} if claims else {"error": "access_denied"}
        query = urlencode(outcome | {"state": request_parameters["state"]})
        self.send_json(302, {}, Location=f"{request_parameters['redirect_uri']}?{query}")

    def redeem_code(self, token_request):
        request_parameters, claims = self.server.grants.pop(token_request["code"])
        code_challenge = (
            urlsafe_b64encode(sha256(token_request["code_verifier"].encode()).digest()).decode().rstrip("=")
        )
        client_credentials = "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        expected = (request_parameters["code_challenge"], request_parameters["redirect_uri"])
        if self.headers["Authorization"] != client_credentials:
            return self.send_json(401, {"error": "invalid_client"})
        if (code_challenge, token_request["redirect_uri"]) != expected:
            return self.send_json(400, {"error": "invalid_grant"})
        now = int(time.time())
        key = OTHER_KEY if claims.get("forged") else KEY
        default_claims = {
            "iss": self.server.issuer,
            "aud": CLIENT_ID,
            "iat": now,
            "exp": now + 60,
            "nonce": request_parameters["nonce"],
        }
        access_token = secrets.token_hex()
        self.server.userinfo[f"Bearer {access_token}"] = {"sub": claims["sub"]} | claims.pop("userinfo", {})
        payload = {
            name: value for name, value in (default_claims | {"auth_time": now} | claims).items() if value is not None
        }
        token = jwt.encode({"alg": "RS256", "kid": "one"}, payload, key)
        return self.send_json(200, {"access_token": access_token, "token_type": "Bearer", "id_token": token})

    def send_json(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def start_oidc_provider(certificate_and_key=None):
    with HTTPServer(("127.0.0.1", 0), OidcRequestHandler) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.grants = {}
        server.userinfo = {}
        if certificate_and_key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate_and_key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.issuer = f"https://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.issuer
        server.shutdown()
