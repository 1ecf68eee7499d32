"""Background load during fault injection: raters submit, and a reader fetches predictions."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import requests

from benchmarks.operations.cluster import Cluster
from benchmarks.operations.rater import SimulatedRater
from tests.support import files
from tests.support.servers import wait_until

RATER_COUNT = 3
REQUEST_INTERVAL_SECONDS = 4  # unless a fault is waiting for requests
NO_RESPONSE = "no response"


class Traffic(ExitStack):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self.cluster = cluster
        self.submitting = threading.Event()
        self.raters = [
            SimulatedRater(cluster.url, session, _is_present)
            for session in cluster.open_round(RATER_COUNT, RATER_COUNT)
        ]
        self.failures: list[str] = []
        """The error messages that clients have received since this list was last emptied."""
        self.read_count = 0
        self._stopped = threading.Event()
        self._wake_events: list[threading.Event] = []

    def start(self) -> None:
        for rater in self.raters:
            rater.open()
            self._repeat(partial(self._submit_rating, rater))
        self._repeat(self._read_predictions)
        self.callback(self.wake)
        self.callback(self._stopped.set)

    @property
    def confirmed(self) -> dict[int, dict[int, str]]:
        return {sheet: answers for rater in self.raters for sheet, answers in rater.confirmed.copy().items()}

    def wait_for_progress(self) -> None:
        """Wait until every rater has submitted again, and the predictions have been read again."""
        read_count = self.read_count
        counts = [len(rater.confirmed) for rater in self.raters]
        self.wake()
        wait_until(
            lambda: all(len(rater.confirmed) > count for rater, count in zip(self.raters, counts, strict=True)),
            "ratings",
        )
        wait_until(lambda: self.read_count > read_count, "predictions")

    def wake(self) -> None:
        """Have every rater, and the reader, send their next request now."""
        for wake_event in self._wake_events:
            wake_event.set()

    def _submit_rating(self, rater: SimulatedRater) -> None:
        self.submitting.set()
        rater.send("submit")

    def _read_predictions(self) -> None:
        response = self.cluster.request_api("GET", "predictions", params={"chart_id": "n0"})
        response.raise_for_status()
        served = sorted(prediction["phenotype"] for prediction in response.json()["results"])
        assert served == sorted(files.EVIDENCE_PHRASES), f"Only these models served: {served}"
        self.read_count += 1

    def _repeat(self, send_request: Callable[[], None]) -> None:
        wake_event = threading.Event()
        self._wake_events.append(wake_event)

        def loop() -> None:
            while not self._stopped.is_set():
                wake_event.wait(REQUEST_INTERVAL_SECONDS)
                wake_event.clear()
                try:
                    send_request()
                except requests.HTTPError as error:
                    self.failures.append(_get_error_message(error.response))
                except requests.ConnectionError, requests.exceptions.ChunkedEncodingError:
                    self.failures.append(NO_RESPONSE)
                except Exception as error:
                    self.failures.append(repr(error))

        thread = threading.Thread(target=loop)
        thread.start()
        self.callback(thread.join)


def _is_present(chart: str, phenotype: str) -> bool:
    return bool(files.get_true_labels(int(chart.removeprefix("n")))[phenotype])


def _get_error_message(response: requests.Response) -> str:
    is_json = response.headers["Content-Type"] == "application/json"
    return str(response.json()["detail"]) if is_json else f"{response.status_code} from {response.url}"
