"""Changes to studies and their members."""

from collections.abc import Collection

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet

from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor, build_operator, find_study, get_memberships, require_study_creator
from chartreview.studies.accounts.actions import find_account, is_same_username, reserve_username, revoke_credentials
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import MAX_STUDY_NAME_LENGTH, Channel, ChartUnit, Member, Role, Study, User
from chartreview.studies.names import fold_name

MAX_RATER_NAME_LENGTH = 150  # of `User.username`
FIRST_MEMBER_ROLES = frozenset({Role.ADMIN, Role.REVIEWER})


def lock_study(study: Study) -> None:
    """Lock the row of `study` until the transaction ends. On SQLite, every transaction already excludes the others."""
    if not _select_study_for_update(study.pk):
        raise Study.DoesNotExist


@compiled_query
def _select_study_for_update(study_id: int) -> QuerySet[Study, int]:
    return Study.objects.select_for_update(no_key=True).filter(pk=study_id).order_by().values_list("pk", flat=True)


@transaction.atomic
def create_study(*, user: User | None, name: str, unit: str = ChartUnit.NOTE, via: Channel = Channel.PAGE) -> Study:
    """Create a study in which `user` is an admin and a reviewer. `user` is None for the operator."""
    if user:
        require_study_creator(user)
    name = name.strip()
    _validate_study_name(name)
    study = Study.objects.create(name=name, unit=unit)
    actor = Actor(study, user, via, frozenset(Role))
    record_event(actor, "study.created", unit=unit)
    if user:
        set_roles(actor=actor, user=user, roles=FIRST_MEMBER_ROLES)
    return study


def _validate_study_name(name: str) -> None:
    if not 0 < len(name) <= MAX_STUDY_NAME_LENGTH:
        raise UserError(f"A study's name needs 1 to {MAX_STUDY_NAME_LENGTH} characters.")
    if fold_name(name) in map(fold_name, Study.objects.values_list("name", flat=True)):
        raise UserError("Another study has this name.")


def get_or_create_study_operator(study_name: str) -> Actor:
    """Return the operator of the study named `study_name`, and create that study if it does not exist."""
    study = find_study(study_name) or create_study(user=None, name=study_name, via=Channel.COMMAND)
    return build_operator(study)


@transaction.atomic
def adopt_study(*, user: User, study: Study) -> None:
    """Make the superuser `user` the first admin of a study that a command created."""
    lock_study(study)
    if not user.is_superuser or study.members.filter(admin=True).exists():
        raise PermissionDenied("Only a study's admins add people to it.")
    actor = Actor(study, user, Channel.PAGE, frozenset(Role))
    set_roles(actor=actor, user=user, roles=FIRST_MEMBER_ROLES)


@transaction.atomic
def get_or_create_account(*, actor: Actor, username: str) -> User:
    """Return the account named `username`. A new account has no usable password."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)  # always before the lock in `reserve_username`, to avoid a deadlock
    existing_user = find_account(username)
    if existing_user and is_same_username(existing_user.username, username):
        return existing_user
    reserve_username(username)
    return _create_account(actor, User(username=username))


@transaction.atomic
def get_or_create_rater_account(*, actor: Actor, name: str) -> User:
    """Return the account to which imported ratings by `name` belong.

    A name that is not a valid username, such as "Jane Doe", gets an inactive account, which can neither sign in nor
    have a role. It is never matched to a similar username such as "jane.doe", which could be another person's.
    """
    name = " ".join(User.normalize_username(name).split())
    if _is_valid_username(name):
        return get_or_create_account(actor=actor, username=name)
    actor.require_role(Role.ADMIN)
    if not name.isprintable() or not 0 < len(name) <= MAX_RATER_NAME_LENGTH:
        raise UserError(f"A rater’s name needs 1 to {MAX_RATER_NAME_LENGTH} printable characters.")
    lock_study(actor.study)
    existing_user = find_account(name)
    if existing_user and is_same_username(existing_user.username, name):
        return existing_user
    reserve_username(name)
    return _create_account(actor, User(username=name, is_active=False), unvalidated_fields=["username"])


def _is_valid_username(name: str) -> bool:
    try:
        User.username_validator(name)
    except ValidationError:
        return False
    return True


def _create_account(actor: Actor, user: User, unvalidated_fields: Collection[str] = ()) -> User:
    user.set_unusable_password()
    try:
        user.full_clean(exclude=unvalidated_fields)
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from error
    user.save()
    record_event(actor, "account.created", person=user.username)
    return user


@transaction.atomic
def add_member(*, actor: Actor, username: str, roles: Collection[Role]) -> Member:
    """Add `roles` to those that `username` has in the study, and create the account if it does not exist."""
    user = get_or_create_account(actor=actor, username=username)
    member = actor.study.members.filter(user=user).first()
    current_roles = member.roles if member else []
    return set_roles(actor=actor, user=user, roles={*current_roles, *roles})


@transaction.atomic
def set_roles(*, actor: Actor, user: User, roles: Collection[Role]) -> Member:
    """Replace the roles of `user`. With no roles the user loses access, and their ratings and events stay.

    A user who leaves their last study also loses their sessions, tokens and link, so that adding them again does not
    reactivate any of those.
    """
    actor.require_role(Role.ADMIN)
    if roles and not _is_valid_username(user.username):
        raise UserError(
            f"“{user.username}” only names imported ratings, and cannot sign in. "
            "Choose a username of letters, numbers and @/./+/-/_ characters."
        )
    lock_study(actor.study)
    admin_ids = set(actor.study.members.filter(admin=True).values_list("user", flat=True))
    if admin_ids == {user.pk} and Role.ADMIN not in roles:
        raise UserError("A study needs an admin. Make someone else an admin first.")
    role_flags = {role.value: role in roles for role in Role}
    member, _ = Member.objects.update_or_create(study=actor.study, user=user, defaults=role_flags)
    record_event(actor, "member.roles_set", person=user.username, roles=member.roles)
    if not roles and not user.is_superuser and not get_memberships(user).exists():
        revoke_credentials(user)
    return member


@transaction.atomic
def set_second_factor_requirement(*, actor: Actor, required: bool) -> None:
    actor.require_role(Role.ADMIN)
    if required and not actor.passed_second_factor:
        raise UserError("Turn on two-step sign-in for yourself first, in the menu under your name.")
    actor.study.requires_second_factor = required
    actor.study.save(update_fields=["requires_second_factor"])
    record_event(actor, "study.second_factor_required" if required else "study.second_factor_optional")
