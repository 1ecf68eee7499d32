"""Measures the time and peak memory of one command, including Python's start-up."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tests.support.installation import PROGRAM


class NotTimedError(Exception):
    """The operation was rejected or failed, so its duration is meaningless."""


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure_command(*arguments: object, environment: Mapping[str, str]) -> ResourceUsage:
    command = [sys.executable, "-S", Path(__file__).with_name("launcher.py"), PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise NotTimedError(result.stderr.strip())
    return ResourceUsage(*map(float, result.stdout.split()))
