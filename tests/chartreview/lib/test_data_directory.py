"""The permissions of the data directory."""

import stat

import pytest
from django.core.exceptions import ImproperlyConfigured

from chartreview.lib.data_directory import get_or_create_secret_key, prepare_data_directory


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("CHARTREVIEW_HOME", str(tmp_path))
    return tmp_path


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_world_readable_data_directory_is_restricted_to_its_owner(data_directory):
    data_directory.chmod(0o755)
    prepare_data_directory()
    assert get_mode(data_directory) == 0o700


def test_a_world_readable_secret_key_is_kept_and_restricted_to_its_owner(data_directory):
    key_path = data_directory / "secret-key"
    key_path.write_text("existing key")
    key_path.chmod(0o644)
    assert get_or_create_secret_key(prepare_data_directory()) == "existing key"
    assert get_mode(key_path) == 0o600


def test_a_shared_directory_is_rejected_and_left_unchanged(data_directory):
    data_directory.chmod(0o1777)
    with pytest.raises(ImproperlyConfigured, match="a folder of your own"):
        prepare_data_directory()
    assert get_mode(data_directory) == 0o1777
    assert list(data_directory.iterdir()) == []
