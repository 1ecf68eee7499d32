"""Runs this package's programs against an installation."""

import subprocess
import sys
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]


def run_module(installation, name, *arguments):
    """Run a module of this package against `installation`, and return its standard output."""
    command = [sys.executable, "-m", f"tests.compatibility.{name}", *arguments]
    environment = installation.environment | {"PYTHONPATH": str(REPOSITORY_ROOT)}
    result = subprocess.run(command, env=environment, cwd=installation.directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
