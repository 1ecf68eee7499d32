"""The base classes of every API endpoint inside a study."""

from typing import Any, ClassVar

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request

from chartreview.lib.api.policies import FirstRendererNegotiation
from chartreview.lib.api.validation import PAGINATION_PARAMETERS, get_validated_data, reject_undeclared_input
from chartreview.studies.access import Actor, get_request_actor
from chartreview.studies.models import Channel, Role

type SerializerClass = type[serializers.Serializer[Any]]


class StudyScopedViewSet(viewsets.GenericViewSet[Any]):
    """An endpoint under /api/studies/{study_id}/, for members with one of `roles`."""

    roles: ClassVar[tuple[Role, ...]] = ()
    """An action can override it with `@action(roles=...)`."""
    filter_serializer_class: ClassVar[SerializerClass] = serializers.Serializer
    """The query parameters of a list. The `source` of each field is its ORM lookup."""
    serializer_class: SerializerClass
    content_negotiation_class = FirstRendererNegotiation
    lookup_value_converter = "int"
    actor: Actor

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor = get_request_actor(request, kwargs["study_id"], Channel.API)
        self.actor.require_role(*self.roles)
        reject_undeclared_input(self)

    def get_visible_queryset(self) -> QuerySet[Any]:
        """Return the rows that `self.actor` may see. Subclasses override this method, and not `get_queryset`."""
        raise NotImplementedError

    def record_access(self, items: list[Any]) -> None:
        """Record in the audit trail that the response will contain `items`. By default, nothing is recorded."""

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):  # schema generation, which has no actor
            return self.get_serializer_class().Meta.model.objects.none()  # type: ignore[attr-defined, no-any-return]
        return self.get_visible_queryset()

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        lookups = {} if self.detail else self.parse_query(self.filter_serializer_class, partial=True)
        # An external id is indexed only together with its study, so each lookup of one also filters by that study.
        study_lookups = {
            lookup.replace("external_id", "study"): self.actor.study for lookup in lookups if "external_id" in lookup
        }
        return queryset.filter(**lookups, **study_lookups)

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        self.record_access(list(page or []))
        return page

    def get_object(self) -> Any:
        instance = super().get_object()
        self.record_access([instance])
        return instance

    def parse_query(self, serializer_class: SerializerClass, **options: Any) -> dict[str, Any]:
        """Return the query parameters, validated by `serializer_class(**options)`."""
        data = self.request.query_params.dict()
        serializer = serializer_class(data=data, context=self.get_serializer_context(), **options)
        return get_validated_data(serializer, ignored_fields=PAGINATION_PARAMETERS)

    def parse_body(self, serializer_class: SerializerClass) -> dict[str, Any]:
        """Return the request body, validated by `serializer_class`. A PUT may also repeat the fields of a GET."""
        ignored_fields = self.serializer_class().fields if self.request.method == "PUT" else ()
        serializer = serializer_class(data=self.request.data, context=self.get_serializer_context())
        return get_validated_data(serializer, ignored_fields=ignored_fields)


class ReadOnlyStudyScopedViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, StudyScopedViewSet):
    pass
