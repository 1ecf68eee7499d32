"""Raters label notes of 2,000 words for ten phenotypes while models retrain, and the latencies are printed as JSON.

    python -m benchmarks.operations.load [--stack postgres|sqlite] [--raters N] [--seconds 300] [--drafts]

Each rater submits every two seconds, as the labelling page does, and the reply brings the next chart.
Latency counts from the scheduled time of a request, which avoids coordinated omission.
It needs Linux, and ends with status 1 on any error or if the 95th percentile is 250 ms or more.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import requests

from benchmarks.data import WORDS_PER_NOTE, write_labels, write_notes
from benchmarks.operations.checks import find_lost_ratings
from benchmarks.operations.cluster import STACKS, Cluster
from benchmarks.operations.rater import SimulatedRater
from benchmarks.pages import summarize_durations
from phenotyping.demo.synthetic.summaries import generate_summaries
from tests.support.servers import list_process_tree

DEFAULT_RATER_COUNTS = {"postgres": 50, "sqlite": 10}
PERIOD_SECONDS = 2
LABELLED_COUNT = 500
RATINGS_PER_CHART = 2
TARGET_MS = 250


def submit_until(rater: SimulatedRater, start: float, *, end: float, actions: list[str]) -> dict[str, list[float]]:
    latencies = defaultdict(list)
    due = start
    while due < end:
        for action in actions:
            time.sleep(max(0, due - time.monotonic()))
            try:
                rater.send(action)
                latencies[action].append(1000 * (time.monotonic() - due))
            except requests.RequestException:
                latencies["error"].append(due)
            due += PERIOD_SECONDS / len(actions)
    return latencies


def retrain_until(cluster: Cluster, end: float) -> float:
    """Keep a training queued until `end`, and return the fraction of the time during which one ran."""
    running = []
    while time.monotonic() < end:
        state = cluster.fetch_value("SELECT state FROM jobs_job WHERE kind = 'train' AND ended_at IS NULL ORDER BY id")
        if not cluster.fetch_value("SELECT count(*) FROM jobs_job WHERE kind = 'train' AND state = 'queued'"):
            cluster.post("models", json={"seed": len(running)})
        running.append(state == "running")
        time.sleep(1)
    return sum(running) / len(running)


def measure_cpu_seconds(cluster: Cluster) -> Counter[str]:
    """Return the CPU time that the web server, PostgreSQL and this script have used."""
    root_pids = {"web": cluster.processes["web"].pid} | ({"postgres": cluster.postgres.pid} if cluster.postgres else {})
    used = Counter({"raters": time.process_time()})
    for name, main in root_pids.items():
        for process in list_process_tree(main):
            with suppress(OSError):  # it has just ended
                ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:15]
                used[name] += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return used


def measure_load(cluster: Cluster, count: int, seconds: int, workers: int, actions: list[str]) -> dict[str, Any]:
    notes = LABELLED_COUNT + count * (seconds // PERIOD_SECONDS + 4) // RATINGS_PER_CHART
    directory = cluster.installation.directory
    cluster.installation.run_study_command("import_notes", write_notes(directory / "notes.csv", notes))
    cluster.installation.run_study_command("import_labels", write_labels(directory / "labels.csv", LABELLED_COUNT))
    cluster.installation.run_study_command("train")
    cluster.start(workers)
    present = {item.note_id: set(item.evidence) for item in generate_summaries(notes, words=WORDS_PER_NOTE)}
    sessions = cluster.open_round(count, RATINGS_PER_CHART)
    raters = [SimulatedRater(cluster.url, session, lambda chart, name: name in present[chart]) for session in sessions]
    for rater in raters:
        rater.open()

    rng = random.Random(0)
    start = time.monotonic() + 1
    cpu = measure_cpu_seconds(cluster)
    end = start + seconds
    starts = [start + rng.uniform(0, PERIOD_SECONDS) for _ in raters]
    with ThreadPoolExecutor(count + 1) as pool:
        training = pool.submit(retrain_until, cluster, end)
        results = list(pool.map(partial(submit_until, end=end, actions=actions), raters, starts))
    latencies = {action: [latency for item in results for latency in item[action]] for action in (*actions, "error")}
    confirmed = {sheet: answers for rater in raters for sheet, answers in rater.confirmed.items()}
    trainings = dict(cluster.fetch_rows("SELECT state, count(*) FROM jobs_job WHERE kind = 'train' GROUP BY state"))
    return {
        "raters": count,
        "notes": notes,
        **{
            action: summarize_durations(latencies[action]) | {"max_ms": round(max(latencies[action]))}
            for action in actions
        },
        "errors": len(latencies["error"])
        + len(list(find_lost_ratings(cluster.fetch_rows, confirmed)))
        + trainings.get("failed", 0),
        "retrains_done": trainings["done"] - 1,
        "fraction_of_time_training": round(training.result(), 2),
        "cpu_ms_per_chart": {
            name: round(1000 * used / len(confirmed)) for name, used in (measure_cpu_seconds(cluster) - cpu).items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stack", choices=STACKS, default="postgres")
    parser.add_argument("--raters", type=int, help="default: 50 on postgres, 10 on sqlite")
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--drafts", action="store_true", help="also save a draft a second before each submit")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped
    actions = ["draft"] * options.drafts + ["submit"]
    with tempfile.TemporaryDirectory() as directory, Cluster(Path(directory), options.stack) as cluster:
        del cluster.installation.environment["CHARTREVIEW_WORKER_NICENESS"]  # which tests switch off
        result = measure_load(
            cluster, options.raters or DEFAULT_RATER_COUNTS[options.stack], options.seconds, options.workers, actions
        )
    print(json.dumps({"stack": options.stack} | result, indent=2))
    sys.exit(bool(result["errors"] or result["submit"]["p95_ms"] >= TARGET_MS))


if __name__ == "__main__":
    main()
