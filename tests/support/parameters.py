"""Sends many query strings to one URL, without those that must give the same response as an earlier one."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from django.http import QueryDict

SINGLE_KEY_METHODS = ("__getitem__", "__contains__", "_getlist")
ALL_KEYS_METHODS = ("__iter__", "__len__", "keys", "lists")
ALL_KEYS = object()


def skip_equivalent_queries(queries):
    """Yield each of `queries`, unless it equals an earlier one in every parameter that the view read then."""
    history = []
    for query in queries:
        if not any(_is_equivalent(query, earlier_query, read_keys) for earlier_query, read_keys in history):
            with _record_read_keys() as read_keys:
                yield query
            history.append((query, read_keys))


def _is_equivalent(query, earlier_query, read_keys):
    return ALL_KEYS not in read_keys and all(query.get(key) == earlier_query.get(key) for key in read_keys)


@contextmanager
def _record_read_keys():
    read_keys = set()

    def patch_method(name):
        method = getattr(QueryDict, name)

        def record_and_call(self, *args, **kwargs):
            if not self._mutable:  # A request's QueryDict is immutable once it is parsed.
                read_keys.add(args[0] if name in SINGLE_KEY_METHODS else ALL_KEYS)
            return method(self, *args, **kwargs)

        return patch.object(QueryDict, name, record_and_call)

    with ExitStack() as stack:
        for name in (*SINGLE_KEY_METHODS, *ALL_KEYS_METHODS):
            stack.enter_context(patch_method(name))
        yield read_keys
