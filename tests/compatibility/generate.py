"""Generates the fixtures of a release through its commands and its API. Never run it again for a released commit.

Usage, in a checkout of the release: python -m tests.compatibility.generate OUTPUT_DIRECTORY
"""

import json
import sqlite3
import sys
import tempfile
import time
from compression import zstd
from contextlib import closing
from pathlib import Path

import requests

from tests.compatibility.processes import run_module
from tests.compatibility.synthetic_files import VOCABULARY_ROWS, create_notes_file, encode_csv, get_truth
from tests.support.installation import Installation

NOTE_COUNT = 90
LABELLED_COUNT = 60
MARKUP_PREFIX = "COURSE:\n🙂 <b>café</b> "
SMALL_NETWORK = {"units": "4", "epochs": "3", "folds": "2"}
# Each recipe is the active model of a phenotype of its own, so that all of them score new notes.
RECIPES = {
    "Alcohol": ("cnn", "words", {}),
    "Obesity": ("cnn", "concepts", {}),
    "Characters": ("cnn", "chars", {"folds": "2", "filters": "4"}),
    "Both": ("cnn", "words+concepts", {"folds": "2"}),
    "Dictionary": ("logistic", "dictionary", {"folds": "2"}),
    "Paper": ("paper-cnn", "words", {"filters": "3", "epochs": "3", "protocol": "70/10/20"}),
    "Average": ("average", "words", SMALL_NETWORK),
    "Maxpool": ("maxpool", "concepts", SMALL_NETWORK),
    "Pooled": ("average-maxpool", "words", SMALL_NETWORK),
    "Logistic": ("logistic", "words", {"folds": "2", "tfidf": "yes"}),
    "Sparse": ("sparse-logistic", "words", {"folds": "2", "c": "3"}),
    "Bayes": ("naive-bayes", "words", {"folds": "2"}),
    "Forest": ("forest", "words", {"folds": "2", "trees": "5"}),
    "Rule": ("rules", "words", {}),
}


class User:
    def __init__(self, installation, name, *roles):
        arguments = ["create_user", name, *(f"--role={role}" for role in roles), "--token", "--study", "Release"]
        self.token = installation.run_command(*arguments).stdout.strip()
        self.url = f"{installation.url}/api/studies/1"
        self.session = requests.Session()
        self.session.headers["Authorization"] = f"Token {self.token}"

    def request(self, method, path, **options):
        """Return the response's JSON. If the request started a job, wait until every job is done."""
        response = self.session.request(method, f"{self.url}/{path}/", **options)
        assert response.ok, (path, response.text)
        if response.status_code == 202:
            self.wait_for_jobs()
        return response.json() if response.content else None

    def get(self, path, **query):
        return self.request("GET", path, params=query)

    def post(self, path, **body):
        return self.request("POST", path, json=body)

    def upload(self, path, content, *, field="file", **data):
        return self.request("POST", path, files={field: ("file.csv", content)}, data=data)

    def wait_for_jobs(self):
        while jobs := [job for job in self.get("jobs")["results"] if job["state"] != "done"]:
            assert all(job["state"] in ("queued", "running") for job in jobs), jobs
            time.sleep(0.5)


def import_data(admin):
    indexes = range(NOTE_COUNT)
    admin.upload("vocabularies/upload", encode_csv(VOCABULARY_ROWS), field="files")
    roster = [["encounter_id", "patient_id", "age"], *([f"e{index}", f"p{index}", 20 + index] for index in indexes)]
    admin.upload("records", encode_csv(roster), kind="encounters")
    codes = [["encounter_id", "code"], *([f"e{index}", "F10.2"] for index in indexes[::6])]
    admin.upload("records", encode_csv(codes), kind="codes")
    admin.post("phenotypes", name="Alcohol", definition="Drinks daily.", keywords=["vodka"])
    admin.post("phenotypes", name="Obesity", definition="Obesity is documented.")


def import_labels(admin):
    rows = [
        [f"n{index}", *(int(get_truth(index).get(name, index % 3 == 0)) for name in RECIPES)]
        for index in range(LABELLED_COUNT)
    ]
    admin.upload("labels", encode_csv([["note_id", *RECIPES], *rows]))
    admin.post("vocabularies/dictionary", phenotype="Dictionary", add=["C1", "C3"])
    admin.post("rules", name="Coded", conditions=[{"test": "code", "values": ["F10"]}], phenotypes=["Rule"])


def rate_charts(rater, *, wrong_count):
    """Rate every waiting chart. The first `wrong_count` answers for Alcohol are wrong, which makes disputes."""
    while worksheet := rater.post("worksheets/next"):
        truth = get_truth(int(worksheet["chart_id"][1:]))
        truth["Alcohol"] ^= wrong_count > 0
        wrong_count -= 1
        answers = [
            {
                "definition": question["definition"],
                "answer": "present" if truth[question["phenotype"]] else "absent",
                "evidence": [[worksheet["last_note_id"], 0, 6]],
            }
            for question in worksheet["questions"]
        ]
        position = {name: worksheet[name] for name in ("revision", "last_note_id")}
        rater.post(f"worksheets/{worksheet['id']}/submit", answers=answers, comment="Read twice.", **position)


def run_round(admin, raters, senior):
    """One of the round's two disputes is decided, and the other stays open."""
    admin.post("rounds", name="First round", raters=list(raters), size=6, seed=1)
    for wrong_count, rater in zip((0, 2), raters.values(), strict=True):
        rate_charts(rater, wrong_count=wrong_count)
    chart = senior.post("disputes/next")
    decision = {"decision": "present", "reason": "Stated.", "last_note_id": chart["last_note_id"]}
    senior.post(f"disputes/{chart['disputes'][0]['id']}/decide", **decision)
    admin.post("rounds/1/change", open=False)


def correct_model(admin):
    [note] = admin.get("notes", note_id="n0")["results"]
    text = admin.get(f"notes/{note['id']}")["text"]
    for phrase, is_evidence in (("vodka daily", True), ("COURSE", False)):
        start = text.index(phrase)
        span = {"start": start, "end": start + len(phrase)}
        correction = admin.post("corrections", note_id="n0", phenotype="Alcohol", is_evidence=is_evidence, **span)
    admin.post(f"corrections/{correction['id']}/undo")


def train_models(admin):
    admin.post("models", kind="logistic", phenotypes=["Alcohol"])
    for name, (kind, input_kind, settings) in RECIPES.items():
        admin.post("models", kind=kind, input=input_kind, settings=settings, phenotypes=[name])
    active_models = admin.get("models", active=True)["results"]
    assert len(active_models) == len(RECIPES)
    [model_id] = [model["id"] for model in active_models if model["phenotype"] == "Alcohol"]
    admin.post(f"models/{model_id}/threshold", figure="sensitivity", target=0.9)
    admin.post(f"models/{model_id}/evaluate")
    admin.post("comparisons", phenotypes=["Obesity"], models=[{"kind": "logistic"}, {"kind": "naive-bayes"}])
    admin.post("curves", model=model_id)
    admin.post("phrases", name="Phrases", models=["Seeded CNN"])


def build_cohort(admin):
    criteria = {"phenotypes": [{"phenotype": "Alcohol", "status": "flagged"}], "search": "vodka"}
    admin.post("cohorts", name="Drinkers", criteria=criteria)
    for chart_id, decision in (("n63", "confirm"), ("n66", "reject"), ("n72", "confirm"), ("n72", "withdraw")):
        admin.post("reviews", chart_id=chart_id, phenotype="Alcohol", decision=decision)


def open_model_rounds(admin):
    options = {"raters": ["ann"], "ratings_per_chart": 1, "size": 12, "seed": 1}
    admin.post("surveys", name="Prevalence", phenotype="Alcohol", **options)
    admin.post("steerings", name="Active learning", phenotypes=["Obesity"], **options)
    admin.wait_for_jobs()


def main(output_directory):
    output_directory.mkdir(parents=True)
    installation = Installation(Path(tempfile.mkdtemp()), migrated=False)
    (installation.directory / "notes.csv").write_bytes(create_notes_file(range(NOTE_COUNT), prefix=MARKUP_PREFIX))
    installation.check_output("import_notes", "notes.csv", "--study", "Release")
    admin = User(installation, "ada", "admin", "reviewer")
    raters = {name: User(installation, name, "rater") for name in ("ann", "bob")}
    senior = User(installation, "sam", "senior")
    with installation.start_server():
        import_data(admin)
        run_round(admin, raters, senior)
        import_labels(admin)
        correct_model(admin)
        train_models(admin)
        build_cohort(admin)
        open_model_rounds(admin)

    bundle_file = output_directory / "obesity.chartreview"
    installation.check_output("export_model", bundle_file, "--study", "Release", "--phenotype", "Obesity")
    installation.check_output("backup", output_directory / "study.backup")
    with closing(sqlite3.connect(installation.data_directory / "chartreview.sqlite3")) as database:
        (output_directory / "chartreview.sqlite3.zst").write_bytes(zstd.compress(database.serialize(), 19))

    (output_directory / "interface.txt").write_text(run_module(installation, "interface"))
    snapshot = run_module(installation, "snapshot", admin.token, bundle_file)
    expected = json.loads(snapshot) | {"api_token": admin.token}
    (output_directory / "expected.json.zst").write_bytes(zstd.compress(json.dumps(expected).encode(), 19))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
