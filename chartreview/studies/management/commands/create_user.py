"""The `create_user` command."""

import getpass
import sys
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import CommandParser
from django.db import transaction

from chartreview.lib.commands import StudyCommand
from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts.actions import find_account, set_password
from chartreview.studies.accounts.tokens import issue_token
from chartreview.studies.actions import add_member, get_or_create_study_operator
from chartreview.studies.models import Channel, Role, User


class Command(StudyCommand):
    help = "Give a person a role in a study, creating either if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name")
        parser.add_argument("--role", required=True, action="append", choices=Role.values, help="may be repeated")
        parser.add_argument("--token", action="store_true", help="print an API token instead of asking for a password")

    def handle(self, name: str, study: str, role: list[str], token: bool, **_: Any) -> None:
        existing_user = find_account(name)
        can_sign_in = existing_user is not None and existing_user.can_sign_in
        password = None if token or can_sign_in else _read_password(name)
        with transaction.atomic():
            actor = get_or_create_study_operator(study)
            member = add_member(actor=actor, username=name, roles=list(map(Role, role)))
            if password:
                set_password(user=member.user, password=password, via=Channel.COMMAND)
            if token:
                self.stdout.write(issue_token(actor=actor, user=member.user))
        self.stderr.write(f"{member.user.username} in {actor.study}: {', '.join(member.roles)}.")


def _read_password(username: str) -> str:
    """Return a validated password from the terminal, or from the first line of a piped standard input."""
    if sys.stdin.isatty():
        password = getpass.getpass(f"Password for {username}: ")
        if password != getpass.getpass("Once more: "):
            raise UserError("The two passwords differ.")
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise UserError("No password was given. Type one, pipe one in, or use --token.")
    try:
        validate_password(password, User(username=username))
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from error
    return password
