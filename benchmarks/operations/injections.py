"""Faults of servers and workers. Each checks that it took effect, and which error users get while it lasts."""

import itertools
import random
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import redis

from benchmarks.operations.cluster import Cluster
from benchmarks.operations.traffic import NO_RESPONSE, Traffic
from tests.support import files
from tests.support.servers import list_process_tree, wait_until

IMPORT_STUDY_ID = 2  # This study receives only imports.
NOTES_PER_IMPORT = 4500  # An import of this size lasts long enough to be interrupted.
POLL_SECONDS = 0.02
IS_TRAINING = "kind IN ('train', 'help_train') AND stage LIKE 'Training%'"
IS_SCORING = "kind IN ('train', 'help_score') AND stage LIKE 'Scoring%'"
NO_DATABASE = "database is not answering"
FULL_DISK = "probably full"
GIVEN_UP = "given up after 3"
DAMAGED = "damaged"


class Injector:
    def __init__(self, cluster: Cluster, traffic: Traffic, rng: random.Random) -> None:
        self.cluster = cluster
        self.traffic = traffic
        self.rng = rng
        self.imports: dict[int, int] = {}
        """The number of notes in the file of each import job."""
        self.backed_up_ratings: dict[int, dict[int, str]] = {}
        """The ratings that were confirmed before the last backup."""
        self._numbers = itertools.count(100_000)

    def kill_in_training(self) -> None:
        self._signal_running_job(IS_TRAINING, signal.SIGKILL, self.ensure_training)

    def kill_in_scoring(self) -> None:
        self._signal_running_job(IS_SCORING, signal.SIGKILL, self.ensure_training)

    def kill_in_import(self) -> None:
        self._signal_running_job("kind = 'import_notes' AND stage LIKE 'Reading%'", signal.SIGKILL, self._ensure_import)

    def kill_web_in_submit(self) -> None:
        self.traffic.submitting.clear()
        self.traffic.wake()
        self.traffic.submitting.wait()
        time.sleep(self.rng.uniform(0, 0.02))
        self.cluster.processes["web"].kill()
        self._wait_for_error(NO_RESPONSE)

    def freeze_worker(self) -> None:
        """Stop a worker until its job is reassigned or, as it may hold SQLite's write lock, until its lease expires."""
        worker, token = self._signal_running_job(
            self.rng.choice([IS_TRAINING, IS_SCORING]), signal.SIGSTOP, self.ensure_training
        )
        lease = float(self.cluster.installation.environment["CHARTREVIEW_JOB_LEASE_SECONDS"])
        time.sleep(1.5 * lease)
        if self.cluster.postgres:
            wait_until(lambda: not self._is_token_current(token), "the frozen worker's job to be taken from it")
            self.traffic.wait_for_progress()
        worker.send_signal(signal.SIGCONT)

    def empty_redis(self) -> None:
        """Flush Redis while the workers are stopped, so that there are messages to lose."""
        broker = redis.Redis.from_url(self.cluster.redis.url)
        workers = [process for name, process in self.cluster.processes.items() if name.startswith("worker")]
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        while not broker.llen("chartreview:celery"):
            self.import_notes(1)
        broker.flushall()
        for worker in workers:
            worker.send_signal(signal.SIGCONT)

    def stop_redis(self) -> None:
        self.cluster.redis.stop()
        job = self.import_notes(1)
        assert "queue cannot be reached" in self._fetch_job(job)["stage"]
        self.traffic.wait_for_progress()
        self.cluster.redis.start()

    def restart_postgres(self) -> None:
        self.traffic.wake()
        self.cluster.postgres.stop(self.rng.choice(["fast", "immediate"]))
        self._wait_for_error(NO_DATABASE)
        self.cluster.postgres.start()

    def fill_disk(self) -> None:
        """Limit the size of the files that the processes write. PostgreSQL stops when its log cannot grow."""
        if postgres := self.cluster.postgres:
            _limit_file_size(list_process_tree(postgres.pid), "0", postgres.user)
            self._wait_for_error(NO_DATABASE)
            postgres.stop()
            postgres.start()
        else:
            _limit_file_size([process.pid for process in self.cluster.processes.values()], "0")
            self._wait_for_error(FULL_DISK)
            time.sleep(self.rng.uniform(0, 3))
            _limit_file_size([process.pid for process in self.cluster.processes.values()], "unlimited")

    def damage_weights(self) -> None:
        model = self.rng.choice(self.cluster.fetch_rows("SELECT id FROM phenotyping_trainedmodel WHERE active"))[0]
        self.cluster.fetch_rows(
            f"UPDATE phenotyping_modelartifact SET weights = substr(weights, 1, length(weights) - 9) "
            f"WHERE model_id = {model}"
        )
        imported = self.import_notes(1, study=1)
        failed = f"SELECT error FROM jobs_job WHERE kind = 'score' AND id > {imported} AND ended_at IS NOT NULL"
        [(error,), *_] = wait_until(lambda: self.cluster.fetch_rows(failed), "the scoring")
        assert DAMAGED in error, error
        self.traffic.wait_for_progress()
        self.ensure_training()
        active = f"SELECT active FROM phenotyping_trainedmodel WHERE id = {model}"
        wait_until(lambda: not self.cluster.fetch_value(active), "a retrain to replace the model")

    def press_train_twice(self) -> None:
        with ThreadPoolExecutor() as admins:
            list(admins.map(lambda _: self.cluster.post("models", json={}), range(2)))

    def poison_job(self) -> None:
        """Kill every worker that claims a job, until the job fails."""
        while True:
            job = self.import_notes(NOTES_PER_IMPORT)
            killed = set()
            while not (
                row := self.cluster.fetch_rows(f"SELECT ended_at, token, worker FROM jobs_job WHERE id = {job}")[0]
            )[0]:
                if row[1] and row[1] not in killed and (worker := self._find_process(row[2])):
                    killed.add(row[1])
                    worker.kill()
                time.sleep(0.05)
            if (ended := self._fetch_job(job))["state"] != "done":  # Otherwise it finished before a kill.
                assert (GIVEN_UP in ended["error"], ended["attempts"]) == (True, 3), ended
                return

    def ensure_training(self) -> None:
        if not self.cluster.fetch_value("SELECT count(*) FROM jobs_job WHERE kind = 'train' AND ended_at IS NULL"):
            self.cluster.post("models", json={})

    def signal_worker(self, condition: str, signal_number: int) -> tuple[Any, str] | None:
        """Signal the worker of a job on its first attempt. If it still held the job, return the process and token."""
        running = f"SELECT worker, token FROM jobs_job WHERE state = 'running' AND attempts = 1 AND {condition}"
        for name, token in self.cluster.fetch_rows(running):
            if worker := self._find_process(name):
                worker.send_signal(signal_number)
                if self._is_token_current(token):
                    return worker, token
                worker.send_signal(signal.SIGCONT)
        return None

    def take_numbers(self, count: int) -> list[int]:
        """Return numbers that no earlier note has."""
        return list(itertools.islice(self._numbers, count))

    def count_notes(self) -> int:
        return int(self.cluster.fetch_value(f"SELECT count(*) FROM notes_note WHERE study_id = {IMPORT_STUDY_ID}"))

    def _signal_running_job(
        self, condition: str, signal_number: int, ensure_job: Callable[[], None]
    ) -> tuple[Any, str]:
        def try_signal() -> tuple[Any, str] | None:
            ensure_job()
            return self.signal_worker(condition, signal_number)

        return wait_until(try_signal, f"a job with {condition}", timeout=300, interval=POLL_SECONDS)

    def _find_process(self, name: str) -> subprocess.Popen[bytes] | None:
        return next(
            (process for process in self.cluster.processes.values() if name.startswith(f"{process.pid}@")), None
        )

    def _is_token_current(self, token: str) -> bool:
        return bool(self.cluster.fetch_value(f"SELECT count(*) FROM jobs_job WHERE token = '{token}'"))

    def _ensure_import(self) -> None:
        if not self.cluster.fetch_value(
            "SELECT count(*) FROM jobs_job WHERE kind = 'import_notes' AND ended_at IS NULL"
        ):
            self.import_notes(NOTES_PER_IMPORT)

    def import_notes(self, notes: int, study: int = IMPORT_STUDY_ID) -> int:
        file = files.build_notes_csv(self.take_numbers(notes))
        job = int(self.cluster.post("notes", study=study, files={"file": file})["id"])
        self.imports[job] = notes
        return job

    def _fetch_job(self, job: int) -> Any:
        return self.cluster.request_api("GET", f"jobs/{job}", study=IMPORT_STUDY_ID).json()

    def _wait_for_error(self, fragment: str) -> None:
        self.traffic.wake()
        wait_until(lambda: any(fragment in error for error in self.traffic.failures), f"the error “{fragment}”")


@dataclass(frozen=True)
class Fault:
    inject: Callable[[Injector], None]
    allowed_errors: tuple[str, ...] = ()
    """Part of each message with which a request or a job may fail. Any other failure is a finding."""
    needs_servers: bool = False
    during_training: bool = False
    """A training is started first. Other faults start their own work."""
    weight: int = 1
    """How often it is injected in each cycle. Faults that restart no worker, and so load no PyTorch, cost far less."""


def _limit_file_size(processes: list[int], size: str, user: str | None = None) -> None:
    for process in processes:  # some may have ended meanwhile
        subprocess.run(["prlimit", f"--pid={process}", f"--fsize={size}:"], user=user, capture_output=True)


FAULTS = [
    Fault(Injector.kill_in_training),
    Fault(Injector.kill_in_scoring),
    Fault(Injector.kill_in_import),
    Fault(Injector.kill_web_in_submit, (NO_RESPONSE,), weight=4),
    Fault(Injector.freeze_worker),
    Fault(Injector.empty_redis, needs_servers=True, weight=4),
    Fault(Injector.stop_redis, needs_servers=True, weight=4),
    Fault(Injector.restart_postgres, (NO_DATABASE,), needs_servers=True, during_training=True),
    Fault(Injector.fill_disk, (FULL_DISK, NO_DATABASE), during_training=True),
    Fault(Injector.damage_weights, (DAMAGED,)),
    Fault(Injector.press_train_twice),
    Fault(Injector.poison_job, (GIVEN_UP,)),
]
