"""Named arrays as safetensors with a checksum. Unlike pickle, loading them runs no code.

`format_name` salts the checksum, so that data of one format is never accepted as another. It is therefore a stored
name: changing it makes existing data unreadable.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from phenotyping.engine.errors import EngineError

NamedArrays = Mapping[str, NDArray[Any]]

CHECKSUM_KEY = "checksum"
_UNSTORABLE_CHARACTER = re.compile(r"[\0\ud800-\udfff]")


def dump_arrays(arrays: NamedArrays, *, format_name: str) -> bytes:
    contiguous_arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    contiguous_arrays[CHECKSUM_KEY] = compute_checksum(arrays, format_name=format_name)
    return safetensors.numpy.save(contiguous_arrays)


def load_arrays(data: bytes, *, format_name: str) -> NamedArrays:
    """Return the arrays that `dump_arrays` wrote with the same `format_name`, or raise `EngineError`."""
    try:
        arrays = safetensors.numpy.load(bytes(data))
        stored_checksum = arrays.pop(CHECKSUM_KEY)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _build_damage_error(format_name) from error
    if not np.array_equal(stored_checksum, compute_checksum(arrays, format_name=format_name)):
        raise _build_damage_error(format_name)
    return arrays


def compute_checksum(arrays: NamedArrays, *, format_name: str) -> NDArray[np.uint8]:
    digest = hashlib.sha256(format_name.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def encode_json(values: Mapping[str, Any]) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(values, separators=(",", ":")).encode(), np.uint8)


def decode_json(array: NDArray[Any], *, format_name: str) -> dict[str, Any]:
    try:
        values = json.loads(array.tobytes())
    except (ValueError, RecursionError) as error:
        raise _build_damage_error(format_name) from error
    if not isinstance(values, dict):
        raise _build_damage_error(format_name)
    return values


def is_storable_text(value: object) -> bool:
    """Return whether `value` is a string without NUL or lone surrogates, which JSON allows and databases reject."""
    return isinstance(value, str) and not _UNSTORABLE_CHARACTER.search(value)


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(map(is_storable_text, value))


def _build_damage_error(format_name: str) -> EngineError:
    return EngineError(f"The {format_name} cannot be read: the data is damaged or of another kind.")
