"""Batching of items whose sizes vary widely."""

from collections.abc import Iterable, Iterator


def batch_by_weight[T](weighted_items: Iterable[tuple[T, int]], *, max_size: int, max_weight: int) -> Iterator[list[T]]:
    """Group (item, weight) pairs into lists that end at `max_size` items, or once their weight reaches `max_weight`."""
    batch: list[T] = []
    batch_weight = 0
    for item, weight in weighted_items:
        batch.append(item)
        batch_weight += weight
        if len(batch) == max_size or batch_weight >= max_weight:
            yield batch
            batch = []
            batch_weight = 0
    if batch:
        yield batch
