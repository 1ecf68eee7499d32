"""Injects faults while people label and models train, checks after each that nothing is wrong, and prints JSON.

    python -m benchmarks.operations.faults [--faults 100] [--stack postgres|sqlite] [--only NAME ...] [--lease 3]

It starts its own servers and processes, touches no others, and needs Linux. A finding ends it with status 1.
"""

import argparse
import itertools
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.data import compile_product
from benchmarks.operations import checks, command_faults, injections, removal_faults
from benchmarks.operations.cluster import STACKS, Cluster
from benchmarks.operations.injections import Fault, Injector
from benchmarks.operations.traffic import Traffic
from tests.support import files
from tests.support.servers import wait_until

CHART_COUNT = 2100  # more than one batch to score
LEASE_SECONDS = 3
COUNT_QUEUED_TRAININGS = "SELECT count(*) FROM jobs_job WHERE kind = 'train' AND state = 'queued'"
FAULTS = {
    fault.inject.__name__: fault for fault in (*injections.FAULTS, *command_faults.FAULTS, *removal_faults.FAULTS)
}


def inject_faults(
    directory: Path, stack: str, names: list[str], seed: int = 0, lease: float = LEASE_SECONDS
) -> dict[str, Any]:
    # The models are tiny, so more threads would only spin.
    with Cluster(directory, stack, CHARTREVIEW_JOB_LEASE_SECONDS=str(lease), OMP_NUM_THREADS="1") as cluster:
        _create_studies(cluster)
        with Traffic(cluster) as traffic:
            traffic.start()
            injector = Injector(cluster, traffic, random.Random(seed))
            injected: Counter[str] = Counter()
            findings: list[str] = []
            for number, name in enumerate(names, 1):
                start = time.monotonic()
                injected[name] += 1
                findings = [f"{name}: {finding}" for finding in _inject_and_check(injector, FAULTS[name])]
                print(f"{number:3}  {name:26} {time.monotonic() - start:3.0f} s", *findings, file=sys.stderr)
                if findings:
                    break
        jobs = cluster.fetch_rows(
            "SELECT kind, state, count(*) FROM jobs_job GROUP BY kind, state ORDER BY kind, state"
        )
        return {
            "stack": stack,
            "faults": injected,
            "confirmed_submits": len(traffic.confirmed),
            "jobs": {f"{kind} {state}": count for kind, state, count in jobs},
            "jobs_resumed": cluster.fetch_value("SELECT count(*) FROM jobs_job WHERE attempts > 1 AND state = 'done'"),
            "findings": findings,
        }


def _create_studies(cluster: Cluster) -> None:
    cluster.start(workers=2)
    cluster.post("", study=None, json={"name": "Imports"})
    cluster.post("notes", files={"file": files.build_notes_csv(range(CHART_COUNT))})
    cluster.wait_for_jobs()
    cluster.post("labels", files={"file": files.build_labels_csv(range(60))})
    cluster.post("models", json={})
    cluster.wait_for_jobs()


def _inject_and_check(injector: Injector, fault: Fault) -> list[str]:
    cluster = injector.cluster
    traffic = injector.traffic
    earlier_failures = {job for (job,) in cluster.fetch_rows("SELECT id FROM jobs_job WHERE state = 'failed'")}
    try:
        if fault.during_training:
            injector.ensure_training()
            wait_until(lambda: not cluster.fetch_value(COUNT_QUEUED_TRAININGS), "the training to start")
        fault.inject(injector)
        cluster.wait_for_jobs()
        traffic.wait_for_progress()
    except AssertionError as error:
        return [
            str(error) or "A check of the fault failed.",
            *checks.find_unexpected_errors(traffic.failures, fault.allowed_errors),
        ]
    errors = traffic.failures
    traffic.failures = []
    errors += [
        error
        for job, error in cluster.fetch_rows("SELECT id, error FROM jobs_job WHERE state = 'failed'")
        if job not in earlier_failures
    ]
    return [
        *checks.find_lost_ratings(cluster.fetch_rows, traffic.confirmed),
        *checks.find_invariant_violations(cluster, injector.imports),
        *checks.find_unexpected_errors(errors, fault.allowed_errors),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--stack", choices=STACKS, default="postgres")
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=list(FAULTS), metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lease", type=float, default=LEASE_SECONDS, help="in seconds; raise it on a busy machine")
    options = parser.parse_args()
    compile_product()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped
    kinds = [name for name in options.only if options.stack == "postgres" or not FAULTS[name].needs_servers]
    rng = random.Random(options.seed)
    directory = Path(tempfile.mkdtemp(prefix="chartreview-faults-"))
    cycle = [name for name in kinds for _ in range(FAULTS[name].weight)]
    rounds = itertools.chain.from_iterable(rng.sample(cycle, len(cycle)) for _ in range(options.faults))
    result = inject_faults(
        directory, options.stack, list(itertools.islice(rounds, options.faults)), options.seed, options.lease
    )
    print(json.dumps(result, indent=2))
    if result["findings"]:
        sys.exit(f"The processes' log is {directory / 'log'}")
    shutil.rmtree(directory)


if __name__ == "__main__":
    main()
