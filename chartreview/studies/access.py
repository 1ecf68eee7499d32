"""The `Actor` that every action takes, and how one is obtained for a request or a command."""

from dataclasses import dataclass, replace

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import UserError
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.models import Channel, Member, Role, Study, Token, User

HAS_ANY_ROLE = Q(rater=True) | Q(senior=True) | Q(reviewer=True) | Q(admin=True)
PROVIDER_SECOND_FACTOR_SESSION_KEY = "provider_checked_second_factor"
"""Set in a session whose second factor was verified by the OpenID Connect provider."""


class SecondFactorRequiredError(PermissionDenied):
    pass


@dataclass(frozen=True)
class Actor:
    """Who is acting in a study, with which roles and through which channel."""

    study: Study
    user: User | None
    """None for the operator, who runs commands on the server."""
    via: Channel
    roles: frozenset[Role]
    ip_address: str = ""
    passed_second_factor: bool = True
    """False for a request that was authenticated by a password alone."""

    def has_role(self, *roles: Role) -> bool:
        """Return whether the actor has at least one of `roles`."""
        return not self.roles.isdisjoint(roles)

    def require_role(self, *roles: Role) -> None:
        """Raise `PermissionDenied` unless the actor has at least one of `roles`."""
        if not self.has_role(*roles):
            raise PermissionDenied(f"This needs the {' or '.join(roles)} role in the study.")


def get_memberships(user: User | AnonymousUser) -> QuerySet[Member]:
    """Return the memberships in which `user` has at least one role."""
    return Member.objects.filter(HAS_ANY_ROLE, user=user.pk).select_related("study", "user")


def get_member_actor(user: User | AnonymousUser, study_id: int, via: Channel) -> Actor:
    """Return the actor for `user`. Raise `Http404` for a non-member, which does not reveal that the study exists."""
    members = _select_membership(user.pk, study_id) if user.pk is not None else []
    if not members:
        raise Http404("There is no such study.")
    [member] = members
    return Actor(member.study, member.user, via, frozenset(member.roles))


@compiled_query
def _select_membership(user_id: int, study_id: int) -> QuerySet[Member]:
    return Member.objects.filter(HAS_ANY_ROLE, user=user_id, study=study_id).select_related("study", "user")


def get_request_actor(request: HttpRequest, study_id: int, via: Channel) -> Actor:
    """Return the actor for `request`. Every page and endpoint of a study is authorised through this function."""
    actor = get_member_actor(request.user, study_id, via)
    passed_second_factor = has_passed_second_factor(request)
    if actor.study.requires_second_factor and not passed_second_factor:
        raise SecondFactorRequiredError(
            "This study requires two-step sign-in. Turn it on under your name, and create any API tokens after that."
        )
    return replace(actor, ip_address=get_client_address(request), passed_second_factor=passed_second_factor)


def has_passed_second_factor(request: HttpRequest) -> bool:
    """Return whether the session or API token of `request` was created after a second factor was verified."""
    token = getattr(request, "auth", None)
    if isinstance(token, Token):
        return token.second_factor
    if not isinstance(request.user, User):
        return False
    # Enabling a second factor ends the user's other sessions, so every remaining session has passed it.
    return request.user.has_second_factor or PROVIDER_SECOND_FACTOR_SESSION_KEY in request.session


def build_operator(study: Study) -> Actor:
    """Return the actor for commands. It has every role, since whoever runs them can also read the database."""
    return Actor(study, None, Channel.COMMAND, frozenset(Role))


def find_study(name: str) -> Study | None:
    return Study.objects.filter(name__iexact=name.strip()).first()


def get_study_operator(study_name: str) -> Actor:
    """Return the operator of the study named `study_name`. Raise `UserError` if there is no such study."""
    study = find_study(study_name)
    if study is None:
        existing_names = ", ".join(Study.objects.values_list("name", flat=True)) or "none yet"
        raise UserError(f"There is no study named “{study_name}”. Studies: {existing_names}.")
    return build_operator(study)


def can_create_studies(user: User) -> bool:
    return user.is_superuser or get_memberships(user).filter(admin=True).exists()


def require_study_creator(user: User) -> None:
    """Raise `PermissionDenied` unless `user` can create studies."""
    if not can_create_studies(user):
        raise PermissionDenied("Only admins create studies.")
