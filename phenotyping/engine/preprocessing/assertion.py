"""The assertion status of each token: the context rules' verdict on whether it states a fact about the patient."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.preprocessing.context.detector import ContextDetector
from phenotyping.engine.preprocessing.context.modifiers import ALL_MODIFIERS, Modifier
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

AssertionStatuses = NDArray[np.uint8]


class AssertionStatus(IntEnum):
    """The status of a token, or the status of the tokens that a CNN filter reads. Models store these values."""

    ANY = 0  # A filter that reads every token, or padding, which every filter reads
    AFFIRMED = 1  # A filter with this status also reads PAST tokens.
    NEGATED = 2
    FAMILY = 3
    HYPOTHETICAL = 4
    UNCERTAIN = 5
    PAST = 6
    UNCOUNTED = 7  # A token that a context gate turned off, or a filter that reads every token that does not count


COUNTED_STATUSES = (AssertionStatus.ANY, AssertionStatus.AFFIRMED, AssertionStatus.PAST)
IS_COUNTED = np.isin(list(AssertionStatus), COUNTED_STATUSES)  # Indexed by status
# In ascending order of precedence
_STATUS_BY_MODIFIER = {
    Modifier.PAST: AssertionStatus.PAST,
    Modifier.UNCERTAIN: AssertionStatus.UNCERTAIN,
    Modifier.HYPOTHETICAL: AssertionStatus.HYPOTHETICAL,
    Modifier.FAMILY: AssertionStatus.FAMILY,
    Modifier.NEGATED: AssertionStatus.NEGATED,
}


def detect_assertion_statuses(text: TokenizedText) -> AssertionStatuses:
    """Return the status of each token of `text`. A trigger, such as "denies", has the status of its scope."""
    flags = ContextDetector(text).get_token_flags(ALL_MODIFIERS & ~Modifier.HISTORY, include_triggers=True)
    all_flags = np.arange(ALL_MODIFIERS + 1)
    status_by_flags = np.full(len(all_flags), AssertionStatus.AFFIRMED, np.uint8)
    for modifier, status in _STATUS_BY_MODIFIER.items():
        status_by_flags[all_flags & modifier > 0] = status
    return status_by_flags[flags]


def list_read_statuses(filter_status: AssertionStatus) -> list[AssertionStatus]:
    """Return the statuses of the tokens that a filter with `filter_status` reads, apart from padding."""
    if filter_status == AssertionStatus.AFFIRMED:
        return [AssertionStatus.AFFIRMED, AssertionStatus.PAST]
    if filter_status == AssertionStatus.UNCOUNTED:
        return [status for status in AssertionStatus if status not in COUNTED_STATUSES]
    return [filter_status]
