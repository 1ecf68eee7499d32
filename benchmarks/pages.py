"""Times the pages and the API on synthetic notes of 2,000 words, from outside, and prints JSON.

    python -m benchmarks.pages [--notes 10000] [--baseline 'COMMAND {}']

The baseline is a command that measures another tool on the same file, which replaces {}, and prints JSON.
"""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import requests
from playwright.sync_api import Page, sync_playwright

from benchmarks.data import compile_product, write_labels, write_notes
from phenotyping.engine.explanation.highlights import HIGHLIGHT_DTYPE
from tests.support.installation import Installation
from tests.support.pages import OFFLINE_BROWSER_FLAGS, sign_in
from tests.support.servers import wait_until

COLD_CHART_IDS = range(1, 6)
HIGHLIGHT_COUNT = 100

# Resolves with the page's clock just after the frame that paints a note other than the one named.
WAIT_FOR_PAINT = """before => new Promise(done => {
  const check = () => {
    const text = document.querySelector('.text');
    const ready = text && text.dataset.note !== before && document.querySelector('.outline button');
    if (ready) setTimeout(() => done(performance.now())); else requestAnimationFrame(check);
  };
  requestAnimationFrame(check);
})"""


def summarize_durations(milliseconds: list[float]) -> dict[str, float]:
    sorted_durations = sorted(milliseconds)
    return {
        f"p{percentile}_ms": round(sorted_durations[math.ceil(percentile / 100 * len(sorted_durations)) - 1], 1)
        for percentile in (50, 95)
    } | {"n": len(sorted_durations)}


def time_calls(action: Callable[[], object], times: int = 1) -> list[float]:
    results = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        results.append(1000 * (time.perf_counter() - start))
    return results


def time_enter_to_next_note(page: Page) -> dict[str, float]:
    page.goto("/studies/1/label/")
    page.evaluate("addEventListener('keydown', event => window.pressed = event.timeStamp, true)")
    times = []
    for _ in range(15):
        page.keyboard.type("12")
        page.wait_for_timeout(500)
        page.evaluate(f"() => {{ window.painted = ({WAIT_FOR_PAINT})(document.querySelector('.text').dataset.note) }}")
        page.keyboard.press("Enter")
        times.append(page.evaluate("async () => await window.painted - window.pressed"))
    return summarize_durations(times)


def insert_highlights(installation: Installation) -> None:
    """Store HIGHLIGHT_COUNT highlights for each of COLD_CHART_IDS, which is more than a model would give."""
    with closing(sqlite3.connect(installation.directory / "home/chartreview.sqlite3")) as database, database:
        for chart in COLD_CHART_IDS:
            [text] = database.execute("SELECT text FROM notes_note WHERE chart_id = ?", [chart]).fetchone()
            words = list(re.finditer(r"[A-Za-z]{4,}", text))
            spans = [(0, *word.span(), 1, False) for word in words[:: len(words) // HIGHLIGHT_COUNT][:HIGHLIGHT_COUNT]]
            prediction_ids = database.execute(
                "SELECT id FROM phenotyping_prediction WHERE chart_id = ?", [chart]
            ).fetchall()
            database.executemany(
                "UPDATE phenotyping_prediction SET highlights = ? WHERE id = ?",
                [
                    (np.array(spans[index :: len(prediction_ids)], HIGHLIGHT_DTYPE).tobytes(), prediction_id)
                    for index, [prediction_id] in enumerate(prediction_ids)
                ],
            )


def measure_browser(installation: Installation) -> dict[str, Any]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_BROWSER_FLAGS)

        def new_page(**state: Any) -> Page:
            return browser.new_context(
                base_url=installation.url, viewport={"width": 1440, "height": 900}, **state
            ).new_page()

        results = {"submit_to_next_note_browser": time_enter_to_next_note(sign_in(new_page(), "rater"))}
        reader = sign_in(new_page(), "reader")
        times = []
        for chart in COLD_CHART_IDS:
            page = new_page(storage_state=reader.context.storage_state())
            page.goto(f"/studies/1/charts/{chart}/", wait_until="commit")
            times.append(page.evaluate(WAIT_FOR_PAINT, ""))
            assert page.locator(".text mark").count() >= HIGHLIGHT_COUNT
            page.context.close()
        results["cold_open_100_highlights_browser"] = summarize_durations(times)
        cookies = {cookie["name"]: cookie["value"] for cookie in reader.context.cookies()}
        browser.close()

    def fetch(path: str) -> None:
        requests.get(f"{installation.url}/{path}", cookies=cookies).raise_for_status()

    for name, path in {
        "list_page": "studies/1/charts/?phenotype=1",
        "list_api": "api/studies/1/charts/?page_size=30",
        "home_page": "studies/1/",
        "agreement_page": "studies/1/agreement/",
    }.items():
        results[name] = summarize_durations(time_calls(lambda path=path: fetch(path), 9))
    return results


def measure_pages(directory: Path, notes: Path, count: int) -> dict[str, Any]:
    installation = Installation(directory, migrated=False)
    start = time.perf_counter()
    with installation.start_server():
        results: dict[str, Any] = {"first_start": {"seconds": round(time.perf_counter() - start, 1)}}
    os.sync()  # Otherwise the import would wait until the new file is written to disk.
    [imported] = time_calls(lambda: installation.run_study_command("import_notes", notes))
    results["import"] = {"notes_per_s": round(1000 * count / imported)}
    installation.run_study_command("import_labels", write_labels(directory / "labels.csv", min(500, count // 2)))
    installation.run_study_command("train")
    insert_highlights(installation)
    installation.create_user("rater", "rater")
    installation.create_user("reader", "reviewer", "admin")
    admin = installation.create_api_session()
    rater_session = installation.create_api_session("scripted", "rater")
    study_url = f"{installation.url}/api/studies/1"

    def submit_and_next() -> None:
        sheet = rater_session.post(f"{study_url}/worksheets/next/").json()
        answers = [{"definition": question["definition"], "answer": "absent"} for question in sheet["questions"]]
        body = {"revision": sheet["revision"], "last_note_id": sheet["last_note_id"], "answers": answers}
        rater_session.post(f"{study_url}/worksheets/{sheet['id']}/submit/", json=body).raise_for_status()

    def is_idle() -> bool:
        return all(job["state"] == "done" for job in admin.get(f"{study_url}/jobs/").json()["results"])

    with installation.start_server():
        wait_until(is_idle, "the search index", 3600)
        # One rating a chart, so that every submit settles its labels too.
        round_options = {"name": "All", "raters": ["rater", "scripted"], "ratings_per_chart": 1}
        admin.post(f"{study_url}/rounds/", json=round_options).raise_for_status()
        results["submit_and_next_api"] = summarize_durations(time_calls(submit_and_next, 100))
        return results | measure_browser(installation)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--baseline", metavar="COMMAND")
    options = parser.parse_args()
    compile_product()
    with tempfile.TemporaryDirectory() as name:
        notes = write_notes(Path(name, "notes.csv"), options.notes)
        results = {"notes": options.notes, "chartreview": measure_pages(Path(name), notes, options.notes)}
        if options.baseline:
            os.sync()
            results["baseline"] = json.loads(subprocess.check_output(shlex.split(options.baseline.format(notes))))
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
