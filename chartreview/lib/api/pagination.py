"""Pagination for the endpoints that the default, `PrimaryKeyPagination`, does not suit."""

from typing import Any

from rest_framework import serializers

from chartreview.lib.api.policies import PrimaryKeyPagination


class OneToOnePagination(PrimaryKeyPagination):
    """Cursor pagination for a model whose primary key is a one-to-one field, and so is not named `id`."""

    ordering = "pk"


class OffsetLimitSerializer(serializers.Serializer[Any]):
    """The query parameters that page a list that is not ordered by primary key, and so has no cursor."""

    offset = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)
