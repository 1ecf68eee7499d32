"""Builds gensim from its source release, since it has no wheel for Python 3.14 or later.

The C files of that release come from an old Cython and no longer compile, so they are regenerated. Once gensim has
wheels, depend on it by name and delete this directory.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from setuptools import build_meta

SOURCE = Path(__file__).with_name("source.txt")
# The release lacks the Cython source of its Levenshtein index, which word2vec does not use.
LINES_TO_DROP = {"setup.py": "gensim.similarities.fastss", "gensim/similarities/__init__.py": ".levenshtein"}


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    destination = Path(wheel_directory).resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(_fetch_source(Path(directory))):
        for generated in [*Path().rglob("*.c"), *Path().rglob("*.cpp")]:
            generated.unlink()
        for name, substring in LINES_TO_DROP.items():
            lines = Path(name).read_text("utf-8").splitlines(keepends=True)
            Path(name).write_text("".join(line for line in lines if substring not in line), "utf-8")
        shutil.rmtree("gensim/test")  # Mostly corpora, and nine tenths of the size.
        Path("setup.cfg").write_text(f"[build_ext]\nparallel = {os.process_cpu_count()}\n", "utf-8")
        return build_meta.build_wheel(str(destination))


def _fetch_source(directory: Path) -> Path:
    """Download and unpack the source release in `directory`. It uses pip, so that a site's package index applies."""
    options = [
        "--no-deps",
        "--no-binary=gensim",
        "--no-build-isolation",
        f"--requirement={SOURCE}",
        f"--dest={directory}",
    ]
    subprocess.run([sys.executable, "-m", "pip", "download", *options], check=True)
    [archive] = directory.iterdir()
    shutil.unpack_archive(archive, directory, filter="data")
    return directory / archive.name.removesuffix(".tar.gz")
