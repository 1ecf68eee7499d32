"""The stored form of a `ThresholdBank`."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.estimators.thresholds.bank import ThresholdBank
from phenotyping.engine.estimators.thresholds.filters import Corrections, ThresholdFilter
from phenotyping.engine.measurements.chart_index import Term
from phenotyping.engine.measurements.measurement import Interval
from phenotyping.engine.measurements.quantities import QUANTITIES
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.serialization import storage
from phenotyping.engine.serialization.storage import NamedArrays
from phenotyping.engine.serialization.validation import validate_array, validate_condition

# Stored names, like the names of the known quantities. A model without threshold filters has none of these arrays.
STORAGE_KEYS = (
    "threshold_names",
    "threshold_folds",
    "threshold_intervals",
    "threshold_ramp_widths",
    "threshold_weights",
    "threshold_statuses",
    "threshold_is_stated",
    "threshold_confirmed",
    "threshold_rejected",
)
MAX_DIGEST = 2**63


def pack_bank(bank: ThresholdBank) -> NamedArrays:
    if not bank:
        return {}
    filters = [item for fold_filters in bank.fold_filters for item in fold_filters]
    names = {
        "units": [item.unit for item in filters],
        "terms": [[[term.quantity, *term.words] for term in item.terms] for item in filters],
    }
    arrays: tuple[NDArray[Any], ...] = (
        storage.encode_json(names),
        np.array([fold for fold, fold_filters in enumerate(bank.fold_filters) for _ in fold_filters], np.int32),
        np.array([item.interval for item in filters], np.float64),
        np.array([item.ramp_width for item in filters], np.float64),
        np.array([item.weight for item in filters], np.float64),
        np.array([sum(1 << status for status in item.statuses) for item in filters], np.int32),
        np.array([item.is_stated for item in filters], np.int32),
        *(np.array(sorted(digests), np.int64) for digests in bank.corrections),
    )
    return dict(zip(STORAGE_KEYS, arrays, strict=True))


def unpack_bank(arrays: NamedArrays, fold_count: int) -> ThresholdBank:
    """Invert `pack_bank`, ignoring other keys. `arrays` is untrusted: raise `EngineError` unless it is valid."""
    if arrays.keys().isdisjoint(STORAGE_KEYS):
        return ThresholdBank()
    validate_condition(arrays.keys() >= set(STORAGE_KEYS), "it has wrong parts")
    names, folds, intervals, ramp_widths, weights, statuses, is_stated, *digests = (arrays[key] for key in STORAGE_KEYS)
    validate_array(folds, "threshold folds", np.int32, (None,), 0, fold_count - 1)
    validate_array(intervals, "threshold cuts", np.float64, (len(folds), 2), -inf, inf)
    validate_condition(
        np.isfinite(intervals).any(1).all() and (intervals[:, 0] <= intervals[:, 1]).all(), "a threshold has no cut"
    )
    validate_array(ramp_widths, "threshold ramps", np.float64, folds.shape, 0, np.finfo(np.float32).max.item())
    validate_array(weights, "threshold weights", np.float64, folds.shape, 0)
    validate_array(statuses, "threshold statuses", np.int32, folds.shape, 0)
    validate_array(is_stated, "threshold sources", np.int32, folds.shape, 0, 1)
    for array in digests:
        validate_array(array, "threshold corrections", np.int64, (None,), 0, MAX_DIGEST)
    units, terms = _parse_names(storage.decode_json(names, format_name="model"), len(folds))

    fold_filters: list[list[ThresholdFilter]] = [[] for _ in range(fold_count)]
    for row, fold in enumerate(folds.tolist()):
        item = ThresholdFilter(
            terms=terms[row],
            unit=units[row],
            interval=Interval(*intervals[row].tolist()),
            ramp_width=float(ramp_widths[row]),
            weight=float(weights[row]),
            statuses=frozenset(status for status in AssertionStatus if int(statuses[row]) >> status & 1),
            is_stated=bool(is_stated[row]),
        )
        fold_filters[fold].append(item)
    return ThresholdBank(fold_filters, Corrections(*(frozenset(array.tolist()) for array in digests)))


def _parse_names(names: dict[str, Any], filter_count: int) -> tuple[list[str], list[tuple[Term, ...]]]:
    units = names.get("units", "")
    terms = names.get("terms", "")
    is_valid = storage.is_text_list(units) and isinstance(terms, list) and len(units) == len(terms) == filter_count
    is_valid = is_valid and all(isinstance(rows, list) and rows and all(map(_is_term, rows)) for rows in terms)
    validate_condition(is_valid, "its threshold names are invalid")
    return units, [tuple(Term(quantity, tuple(words)) for quantity, *words in rows) for rows in terms]


def _is_term(row: Any) -> bool:
    if not storage.is_text_list(row) or not row:
        return False
    quantity, *words = row
    return quantity in QUANTITIES if quantity else bool(words) and all(words)
