"""Decompression bombs, and uploads that exceed the size limit or the free disk space."""

import gzip
import http.client
import io
import resource
import subprocess
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from chartreview.lib.outages import DISK_FULL_MESSAGE
from tests.support.certificates import create_localhost_certificate
from tests.support.installation import PROGRAM, Installation

MAX_MEMORY_BYTES = 768 * 2**20
MAX_CPU_SECONDS = 20
BLOCK = b"a" * 2**22


def build_gzip_bomb():
    return gzip.compress(b'note_id,text\n1,"') + gzip.compress(BLOCK) * 2500


def build_zip_bomb(name):
    """The member holds 128 MB, and its header is truthful."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive, archive.open(name, "w") as member:
        for _ in range(32):
            member.write(BLOCK)
    return data.getvalue()


def build_parquet_bomb():
    """One cell of 4 MB, which a thousand rows refer to."""
    text = pa.DictionaryArray.from_arrays([0] * 1000, [BLOCK.decode()])
    table = pa.table({"note_id": list(map(str, range(1000))), "text": text})
    pq.write_table(table, data := io.BytesIO(), compression="zstd", store_schema=False, dictionary_pagesize_limit=2**24)
    return data.getvalue()


BOMBS = {
    "gzip": (build_gzip_bomb, "longer than"),
    "zip": (lambda: build_zip_bomb("note.txt"), "times its size"),
    "parquet": (build_parquet_bomb, "times its size"),
}


@pytest.fixture(scope="module")
def installation_and_session(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("oversized"), OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    return installation, installation.create_api_session()


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_within_a_cap_on_memory_and_time(installation_and_session, kind):
    installation, _ = installation_and_session
    build_bomb, reason = BOMBS[kind]
    file = installation.directory / kind
    file.write_bytes(build_bomb())
    command = [PROGRAM, "import_notes", file, "--study", "Trial"]
    result = subprocess.run(
        command, env=installation.environment, preexec_fn=set_resource_limits, capture_output=True, text=True
    )
    assert (result.returncode, reason in result.stderr) == (1, True), result.stderr


def test_an_upload_past_the_limit_is_refused_before_any_of_it_is_read(installation_and_session):
    installation, api = installation_and_session
    with installation.start_web_server():
        connection = http.client.HTTPConnection("127.0.0.1", installation.port, timeout=60)
        headers = {"Authorization": api.headers["Authorization"], "Content-Length": 600 * 2**20}
        connection.request("POST", "/api/studies/1/notes/", headers=headers)
        assert connection.getresponse().status == 413


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_an_upload_that_fills_the_disk_gets_an_error_and_the_server_recovers(
    installation_and_session, scheme, monkeypatch
):
    installation, api = installation_and_session
    certificate, key = map(str, create_localhost_certificate(installation.directory))
    if scheme == "https":
        monkeypatch.setitem(installation.environment, "CHARTREVIEW_TLS_CERTIFICATE", certificate)
        monkeypatch.setitem(installation.environment, "CHARTREVIEW_TLS_KEY", key)

    def post_upload(data):
        url = f"{scheme}://localhost:{installation.port}/api/studies/1/uploads/"
        return api.post(url, {"content": "notes"}, files={"file": data}, verify=certificate, timeout=60)

    with installation.start_web_server() as server:
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (4 * len(BLOCK), 4 * len(BLOCK)))
        response = post_upload(BLOCK * 12)
        assert (response.status_code, DISK_FULL_MESSAGE in response.text) == (503, True)
        assert post_upload(BLOCK).json()["size"] == len(BLOCK)
