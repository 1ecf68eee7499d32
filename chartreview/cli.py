"""The `chartreview` program, which runs Django management commands and reports their failures in one line."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import InterfaceError, OperationalError

from chartreview.lib.gc_tuning import freeze_imported_objects
from chartreview.lib.logs import PROJECT_PACKAGES, install_exception_hooks
from chartreview.lib.outages import DISK_FULL_MESSAGE, is_disk_full

INTERRUPTED_EXIT_STATUS = 130
AUDITED_REPLACEMENTS = {
    "changepassword": "recover_account",
    "createsuperuser": "create_user",
    "dumpdata": "backup",
    "loaddata": "restore",
}
"""Django commands that would bypass the audit trail, with the command to use instead."""


def main() -> None:
    install_exception_hooks()
    try:
        _run_command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT_STATUS)
    except BrokenPipeError:
        os._exit(1)  # A normal exit would flush standard output, and fail again.
    except (OperationalError, InterfaceError) as error:
        sys.exit(DISK_FULL_MESSAGE if is_disk_full(error) else f"The database cannot be used: {str(error).strip()}")
    except (OSError, ImproperlyConfigured) as error:
        sys.exit(str(error))


def _run_command(arguments: list[str]) -> None:
    is_demo = arguments[:1] == ["demo"]
    os.environ["DJANGO_SETTINGS_MODULE"] = "phenotyping.demo.settings" if is_demo else "chartreview.settings"
    match arguments:
        case [] | ["help" | "--help" | "-h"]:
            _set_up_django()
            print(_format_usage())
        case ["version" | "--version"]:
            print(version("chartreview"))
        case [command, *_] if command in AUDITED_REPLACEMENTS:
            sys.exit(f"Use “chartreview {AUDITED_REPLACEMENTS[command]}”, which the audit trail records.")
        case _:
            _set_up_django()
            execute_from_command_line(["chartreview", *arguments])


def _set_up_django() -> None:
    with freeze_imported_objects():
        django.setup()


def _format_usage() -> str:
    command_lines = [
        f"  {name:<19}{load_command_class(app_name, name).help}"
        for name, app_name in sorted(get_commands().items())
        if app_name.startswith(PROJECT_PACKAGES)
    ]
    return "\n".join(["Usage: chartreview COMMAND [--help]", "", *command_lines])
