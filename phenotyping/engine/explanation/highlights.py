"""The binary format in which a chart's highlights are stored with its prediction."""

from typing import NamedTuple

import numpy as np

MAX_HIGHLIGHT_LENGTH = 100  # In code points
HIGHLIGHT_DTYPE = np.dtype([("note", "<u4"), ("start", "<u4"), ("end", "<u4"), ("weight", "<f4"), ("echo", "?")])


class Highlight(NamedTuple):
    """A span of a note. The field names are also fields of the REST API."""

    note: int  # The note's index in its chart
    start: int  # In code points, like `end`
    end: int
    weight: float  # The contribution to the calibrated logit. It is 0 for a negated or family mention.
    echo: bool  # True for a further occurrence of highlighted evidence, whose weight is not part of the logit


def unpack_highlights(packed: bytes) -> list[Highlight]:
    """Return the highlights by descending weight, followed by the echoes by descending weight."""
    return list(map(Highlight._make, np.frombuffer(packed, HIGHLIGHT_DTYPE).tolist()))
