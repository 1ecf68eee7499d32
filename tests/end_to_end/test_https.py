"""The installation for one Linux account, which terminates TLS itself."""

import http.client
import re
import socket
import ssl
from contextlib import closing
from pathlib import Path

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.server import tls
from chartreview.server.listener import open_listener
from tests.support import files
from tests.support.certificates import create_localhost_certificate
from tests.support.installation import Installation
from tests.support.pages import sign_in

UNIT = Path(__file__).parents[2] / "deploy/chartreview.service"


@pytest.fixture(scope="module")
def https_installation(tmp_path_factory):
    """An installation that runs the systemd unit's command, while an idle client holds a connection open."""
    directory = tmp_path_factory.mktemp("https")
    certificate, key = create_localhost_certificate(directory)
    installation = Installation(directory, CHARTREVIEW_TLS_CERTIFICATE=str(certificate), CHARTREVIEW_TLS_KEY=str(key))
    installation.url = f"https://localhost:{installation.port}"
    installation.tls_verify = str(certificate)
    [command] = re.findall(r"ExecStart=\S+/chartreview (.*)", UNIT.read_text())
    name, *options = command.replace("0.0.0.0", "127.0.0.1").replace("8443", str(installation.port)).split()
    with (
        installation.start_server(*options, command=name) as server,
        socket.create_connection(("127.0.0.1", installation.port)),
    ):
        yield installation
    assert server.returncode == 0


def test_the_setup_link_uses_https(https_installation):
    assert f"{https_installation.url}/setup/" in https_installation.log.read_text()


def test_a_browser_signs_in_over_https(https_installation, open_page):
    https_installation.create_user("ada", "admin")
    page = sign_in(open_page(https_installation.url, ignore_https_errors=True), "ada")
    assert page.url.startswith(f"{https_installation.url}/studies/")


def test_the_api_accepts_an_upload_over_https(https_installation):
    https_installation.import_file("import_notes", files.build_notes_csv(range(80)))
    response = https_installation.create_api_session().post(
        f"{https_installation.url}/api/studies/1/labels/",
        files={"file": files.build_labels_csv(range(60))},
        verify=https_installation.tls_verify,
    )
    assert response.ok


def test_a_body_over_the_size_limit_is_rejected(https_installation):
    context = ssl.create_default_context(cafile=https_installation.tls_verify)
    connection = http.client.HTTPSConnection("localhost", https_installation.port, context=context, timeout=30)
    with closing(connection):
        connection.putrequest("POST", "/api/studies/1/labels/")
        connection.putheader("Content-Length", str(2**40))
        connection.endheaders()
        assert connection.getresponse().status == 413


def test_serving_beyond_loopback_without_tls_is_refused(settings):
    settings.HTTPS = False
    with pytest.raises(UserError, match="CHARTREVIEW_TLS_CERTIFICATE"):
        open_listener("0.0.0.0", 0)
    open_listener("localhost", 0).close()


def test_a_key_that_is_not_the_certificates_is_refused(settings, tmp_path_factory):
    settings.TLS_CERTIFICATE, _ = create_localhost_certificate(tmp_path_factory.mktemp("one"))
    _, settings.TLS_KEY = create_localhost_certificate(tmp_path_factory.mktemp("other"))
    with pytest.raises(UserError, match="readable PEM files"):
        tls.validate_certificate()
