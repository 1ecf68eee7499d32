"""Times the list, search and cohort pages on synthetic notes of 2,000 words, and prints JSON.

    python -m benchmarks.search [--notes 10000] [--directory DIRECTORY] [--baseline 'COMMAND {}']

Pages are fetched over HTTP from a real server. Past 10,000 notes the texts repeat. The models are trained on the
first notes, and the others are given those notes' predictions in turn, since scoring is not what is timed here.
`--directory` keeps the study for another run. The baseline is a command that measures another tool on the same notes,
whose file replaces {}, and prints JSON.
"""

import argparse
import json
import os
import shlex
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import requests

from benchmarks.data import WORDS_PER_NOTE, write_labels, write_notes, write_table
from benchmarks.pages import summarize_durations, time_calls
from phenotyping.demo.synthetic.summaries import generate_summaries
from tests.support.installation import PASSWORD, Installation
from tests.support.servers import wait_until

SCORED_NOTE_COUNT = 300
DISTINCT_TEXT_COUNT = 10_000
REPEAT_COUNT = 15
SEARCHES = {
    "rare_word": "cirrhosis",
    "phrase": '"heart failure"',
    "word_in_every_note": "patient",
    "exclusion": "alcohol -withdrawal",
}
FLAGGED = {"phenotypes-0-phenotype": 1, "phenotypes-0-status": "flagged"}
COHORTS = {
    "flagged": FLAGGED,
    "flagged_and_search": FLAGGED | {"search": SEARCHES["rare_word"]},
    "flagged_and_attribute": FLAGGED | {"attributes-0-name": "site", "attributes-0-value": "A"},
}
BUILDER_FIELDS = {"match": "all", "attributes-0-comparison": "is"} | {
    f"{rows}-{count}_FORMS": number
    for rows in ("phenotypes", "attributes")
    for count, number in (("TOTAL", 1), ("INITIAL", 0))
}
COPY_PREDICTIONS = """
    INSERT INTO phenotyping_prediction (model_id, chart_id, last_note_id, highlights, probability)
    SELECT model_id, chart.id, chart.last_note_id, highlights, probability
    FROM notes_chart chart CROSS JOIN phenotyping_prediction ON chart_id = 1 + chart.id % :scored
    WHERE chart.id > :scored
"""


def create_study(installation: Installation, count: int) -> None:
    directory = installation.directory
    installation.run_study_command("import_notes", write_notes(directory / "first.csv", SCORED_NOTE_COUNT))
    installation.run_study_command("import_labels", write_labels(directory / "labels.csv", SCORED_NOTE_COUNT))
    installation.run_study_command("train", "--model=sparse-logistic")
    texts = [summary.text for summary in generate_summaries(min(count, DISTINCT_TEXT_COUNT), words=WORDS_PER_NOTE)]
    rows = (
        [f"x{index}", f"y{index // 2}", "ABCD"[index % 4], texts[index % len(texts)]]
        for index in range(count - SCORED_NOTE_COUNT)
    )
    remaining_notes = write_table(directory / "rest.csv", ["note_id", "patient_id", "site", "text"], rows)
    installation.run_study_command("import_notes", remaining_notes)
    remaining_notes.unlink()
    with closing(sqlite3.connect(directory / "home/chartreview.sqlite3")) as database, database:
        database.execute(COPY_PREDICTIONS, {"scored": SCORED_NOTE_COUNT})
    installation.create_user("reader", "reviewer")


class ReviewerSession(requests.Session):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.hooks["response"].append(lambda response, **_: response.raise_for_status())
        self.study_url = f"{url}/studies/1"
        self.submit(self.get(url).url, {"username": "reader", "password": PASSWORD})

    def submit(self, url: str, fields: dict[str, Any]) -> requests.Response:
        return self.post(url, fields, headers={"X-CSRFToken": self.cookies["csrftoken"]})


def measure_pages(session: ReviewerSession) -> dict[str, Any]:
    def time_page(url: str) -> dict[str, float]:
        return summarize_durations(time_calls(lambda: session.get(url), REPEAT_COUNT))

    study_url = session.study_url
    results = {"list": time_page(f"{study_url}/charts/"), "list_ranked": time_page(f"{study_url}/charts/?phenotype=1")}
    for name, text in SEARCHES.items():
        results[f"search_{name}"] = time_page(session.submit(f"{study_url}/search/", {"text": text}).url)
    results["cohort_builder"] = time_page(f"{study_url}/cohorts/new/")
    cohort_urls = []
    for name, criteria in COHORTS.items():
        form = BUILDER_FIELDS | criteria | {"name": name}
        count_durations = time_calls(
            lambda form=form: session.submit(f"{study_url}/cohorts/preview/", form), REPEAT_COUNT
        )
        cohort_urls.append(session.submit(f"{study_url}/cohorts/new/", form).url)
        results |= {f"count_{name}": summarize_durations(count_durations), f"cohort_{name}": time_page(cohort_urls[-1])}
    results["cohorts"] = time_page(f"{study_url}/cohorts/")
    results["chart_in_cohort"] = time_page(f"{study_url}/charts/1/?cohort={cohort_urls[0].split('/')[-2]}&phenotype=1")
    for url in cohort_urls:
        session.submit(f"{url}delete/", {})
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--baseline", metavar="COMMAND")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.directory or Path(temporary_directory)
        is_new = not (directory / "home").exists()
        installation = Installation(directory)
        if is_new:
            create_study(installation, options.notes)
        with installation.start_server():
            session = ReviewerSession(installation.url)
            wait_until(
                lambda: "still being indexed" not in session.get(f"{session.study_url}/search/").text, "the index", 3600
            )
            results = {"notes": options.notes, "chartreview": measure_pages(session), "load": os.getloadavg()[0]}
        if options.baseline:
            notes = write_notes(Path(temporary_directory, "notes.csv"), options.notes)
            results["baseline"] = json.loads(subprocess.check_output(shlex.split(options.baseline.format(notes))))
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
