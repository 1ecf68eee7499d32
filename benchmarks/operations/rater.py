"""A simulated rater, who sends what the labelling page's script sends."""

import json
import re
from collections.abc import Callable
from typing import Any

import requests

LabelOracle = Callable[[str, str], bool]  # It takes a chart's id and a phenotype's name.


class SimulatedRater:
    def __init__(self, url: str, session_key: str, is_present: LabelOracle) -> None:
        self._base_url = url
        self._is_present = is_present
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.cookies.set("chartreview", session_key)
        self._sequence = 0
        self._url = ""
        self._sheet: dict[str, Any] = {}
        self.confirmed: dict[int, dict[int, str]] = {}
        """The answers that the server has acknowledged, by worksheet and definition."""

    def open(self) -> None:
        page = self._http.get(f"{self._base_url}/studies/1/label/", timeout=120)
        page.raise_for_status()
        self._load_worksheet(page.url, page.text)

    def send(self, action: str) -> None:
        """After a failure, sending again sends the same answers, as the page does."""
        self._sequence += 1
        response = self._http.post(
            f"{self._url}{action}/",
            json=self._sheet | {"sequence": self._sequence},
            headers={"X-CSRFToken": self._http.cookies["csrftoken"]},
            timeout=120,
        )
        response.raise_for_status()
        body = response.json()
        if action == "submit":
            self.confirmed[self._sheet["id"]] = {
                question["definition"]: question["answer"] for question in self._sheet["answers"]
            }
            assert "html" in body, "The round has run out of charts."
            self._load_worksheet(self._base_url + body["url"], body["html"])

    def _load_worksheet(self, url: str, html: str) -> None:
        [chart] = re.findall(r"<h1>([^<]+)</h1>", html)
        sheet = json.loads(re.findall(r'<script type="application/json">(.*?)</script>', html)[-1])
        answers = [
            {
                "definition": question["definition"],
                "answer": "present" if self._is_present(chart, question["phenotype"]) else "absent",
            }
            for question in sheet["questions"]
        ]
        position = {name: sheet[name] for name in ("id", "revision", "last_note_id")}
        self._url = url
        self._sheet = position | {"answers": answers, "editor": "simulated", "seconds": 2}
