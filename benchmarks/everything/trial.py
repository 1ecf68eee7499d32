"""One size on one database: restores the base study, adds notes, and times everything on it."""

import json
from functools import partial
from pathlib import Path

from django.core.management import call_command

from benchmarks.everything import commands, jobs, pages
from benchmarks.everything.recorder import Recorder, run_in_fork


def main(name: str, size: int, parts: list[str], only: str, limit: float | None) -> None:
    directory = Path(name)
    recorder = Recorder(directory, size, parts, only, limit)
    url_arguments = json.loads((directory / "url_arguments.json").read_text())
    call_command("restore", directory / "base.backup")
    commands.grow_study(recorder)
    if "pages" in parts:
        run_in_fork(partial(pages.time_urls, recorder, url_arguments))
    commands.time_read_commands(recorder)
    if "models" in parts or recorder.is_selected("jobs", "job learn_words"):
        run_in_fork(partial(jobs.time_word_vectors, recorder))
    if "jobs" in parts:
        run_in_fork(partial(jobs.time_jobs, recorder, url_arguments))
    if "models" in parts:
        run_in_fork(partial(jobs.time_models, recorder))
    commands.time_write_commands(recorder, url_arguments)
    run_in_fork(partial(jobs.time_removals, recorder))
    if not only and not limit and {"commands", "jobs"} <= set(parts):
        commands.report_untimed(recorder)
