"""Deriving groups of duplicate notes and charts from the sketches of a study's notes."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chartreview.notes.duplicates.matching import SketchMatcher, sort_distinct
from chartreview.notes.duplicates.sketches import Indexes, Sketches

MIN_SHARED_FRACTION = 0.5
"""Of a chart's text, how much must have a duplicate in another chart for the two charts to be duplicates."""

type DuplicateGroup = frozenset[int]


class DuplicateGroups(NamedTuple):
    """Each group holds primary keys, and all members of a group duplicate each other."""

    notes: set[DuplicateGroup]
    charts: set[DuplicateGroup]
    template_charts: set[DuplicateGroup]
    """Charts that are identical but have no distinctive text."""
    template_note_count: int = 0


def find_duplicate_groups(
    sketches: Sketches,
    note_ids: Sequence[int],
    chart_ids: Sequence[int],
    on_progress: Callable[[], None] = lambda: None,
) -> DuplicateGroups:
    """Group the duplicate notes and charts. `sketches`, `note_ids` and `chart_ids` have one element for each note."""
    matcher = SketchMatcher(sketches)
    index_pairs, template_note_count = matcher.find_matches(on_progress)
    chart_pairs = _find_chart_pairs(index_pairs, chart_ids, matcher.estimate_distinctive_shingles())
    note_groups = _group_pairs(np.array(note_ids, np.intp)[index_pairs])
    chart_groups = _group_pairs(chart_pairs)
    identical_groups = group_identical_charts(chart_ids, sketches["digest"].tolist())
    # Identical charts have identical sketches, so if two of them are paired then all are.
    paired_charts = set(zip(*chart_pairs.T.tolist(), strict=True))
    template_groups = {group for group in identical_groups if (min(group), max(group)) not in paired_charts}
    return DuplicateGroups(note_groups, chart_groups, template_groups, template_note_count)


def compute_group_key(group: DuplicateGroup) -> int:
    """Return a 64-bit hash of the members, so that a group that has not changed keeps its rows."""
    return int.from_bytes(hashlib.blake2b(repr(sorted(group)).encode(), digest_size=8).digest(), signed=True)


def _find_chart_pairs(index_pairs: Indexes, chart_ids: Sequence[int], weights: NDArray[np.float64]) -> Indexes:
    """Return each pair of charts whose first has `MIN_SHARED_FRACTION` of its weight duplicated in the second."""
    distinct_ids, charts = np.unique(np.array(chart_ids, np.intp), return_inverse=True)
    chart_count = max(len(distinct_ids), 1)
    notes, other_notes = np.concatenate([index_pairs, index_pairs[:, ::-1]]).T
    # Each pair of indexes is encoded as one integer, `first * chart_count + second`, so that NumPy can group pairs.
    # A note counts once towards a chart, however many duplicates of it that chart has.
    notes, other_charts = np.divmod(sort_distinct(notes * chart_count + charts[other_notes]), chart_count)
    pair_codes, pair_indexes = np.unique(charts[notes] * chart_count + other_charts, return_inverse=True)
    first, second = np.divmod(pair_codes, chart_count)
    shared_weights = np.bincount(pair_indexes, weights[notes])
    total_weights = np.bincount(charts, weights)
    is_duplicate = (first != second) & (shared_weights >= MIN_SHARED_FRACTION * total_weights[first])
    return distinct_ids[np.column_stack([first, second])[is_duplicate]]


def _group_pairs(pairs: Indexes) -> set[DuplicateGroup]:
    """Return one group for each connected component that is a clique, and one for each other pair.

    Merging a component that is not a clique would join the two ends of a chain, which have nothing in common.
    """
    neighbours = defaultdict[int, set[int]](set)
    for first, second in zip(*pairs.T.tolist(), strict=True):
        neighbours[first].add(second)
        neighbours[second].add(first)
    neighbourhoods = {member: frozenset([member, *others]) for member, others in neighbours.items()}
    counts = Counter(neighbourhoods.values())
    groups = set()
    for member, neighbourhood in neighbourhoods.items():
        if counts[neighbourhood] == len(neighbourhood):
            groups.add(neighbourhood)
        else:
            groups |= {frozenset((member, other)) for other in neighbourhood - {member}}
    return groups


def group_identical_charts(chart_ids: Sequence[int], digests: Sequence[bytes]) -> set[DuplicateGroup]:
    """Group the charts whose notes have the same set of digests. Both arguments have one element for each note."""
    digest_counts = Counter(digests)
    notes = list(zip(chart_ids, digests, strict=True))
    charts_with_unique_note = {chart for chart, digest in notes if digest_counts[digest] == 1}
    chart_digests = defaultdict[int, set[bytes]](set)
    for chart, digest in notes:
        if chart not in charts_with_unique_note:
            chart_digests[chart].add(digest)
    charts_by_content = defaultdict[frozenset[bytes], list[int]](list)
    for chart, content in chart_digests.items():
        charts_by_content[frozenset(content)].append(chart)
    return {frozenset(charts) for charts in charts_by_content.values() if len(charts) > 1}
