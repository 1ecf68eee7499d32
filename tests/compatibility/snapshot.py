"""Prints, as JSON, what the installation in the environment holds and how its models score new notes.

It uses only documented commands and API paths, so it runs on a release and on later code alike.
Usage: python -m tests.compatibility.snapshot API_TOKEN BUNDLE_FILE
"""

import io
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import django
from django.core.management import call_command
from django.test import Client

from tests.compatibility.synthetic_files import VOCABULARY_ROWS, create_notes_file, encode_csv

STUDY = "Release"
RECEIVING_STUDY = "Receiving"
TABLES = "dataset codebook notes ratings labels agreement predictions highlights prevalence strata concepts note_nlp"
API_LISTS = (
    "events jobs members imports phenotypes rounds ratings labels cohorts cohorts/1/charts reviews corrections "
    "models comparisons curves steerings surveys phrases rules vocabularies"
)
NEW_NOTE_INDEXES = range(200, 206)


def run_command(*arguments, study=STUDY):
    output = io.TextIOWrapper(io.BytesIO())
    with redirect_stdout(output):
        call_command(*arguments, "--study", study)
    return output.buffer.getvalue()


def import_file(command, content, *, study=STUDY):
    Path("input.csv").write_bytes(content)
    run_command(command, "input.csv", study=study)


def parse_json_lines(content):
    return [json.loads(line) for line in content.splitlines()]


def export_table(table, *, study=STUDY):
    return parse_json_lines(run_command("export", table, "--format", "jsonl", study=study))


def read_stored_values(token):
    client = Client(headers={"Authorization": f"Token {token}", "Host": "127.0.0.1"})

    def get_list(path):
        response = client.get(f"/api/studies/1/{path}/", {"page_size": 1000})
        assert response.status_code == 200, (path, response.content)
        return response.json()["results"]

    def post(path, **body):
        response = client.post(f"/api/studies/1/{path}/", body, "application/json")
        assert response.status_code == 200, (path, response.getvalue())
        return response.getvalue()

    tables = {table: export_table(table) for table in TABLES.split()}
    lists = {path: get_list(path) for path in API_LISTS.split()}
    tables["cohort"] = parse_json_lines(post("cohorts/1/export", format="jsonl"))
    tables["metrics"] = export_table("metrics")
    search_size = json.loads(post("search", search='cafe "morbidly obese"'))["size"]
    return {"tables": tables, "lists": lists, "search_size": search_size}


def read_new_probabilities(study):
    """Score the study, and return the probability of each new note by chart id and phenotype."""
    run_command("score", study=study)
    new_ids = {f"n{index}" for index in NEW_NOTE_INDEXES}
    rows = [row for row in export_table("predictions", study=study) if row["chart_id"] in new_ids]
    return {f"{row['chart_id']} {row['phenotype']}": row["probability"] for row in rows}


def score_with_stored_models():
    import_file("import_notes", create_notes_file(NEW_NOTE_INDEXES))
    return read_new_probabilities(STUDY)


def score_with_bundle(bundle_file):
    import_file("import_notes", create_notes_file(NEW_NOTE_INDEXES), study=RECEIVING_STUDY)
    import_file("import_vocabulary", encode_csv(VOCABULARY_ROWS), study=RECEIVING_STUDY)
    run_command("import_model", bundle_file, study=RECEIVING_STUDY)
    return read_new_probabilities(RECEIVING_STUDY)


def main(token, bundle_file):
    os.environ["DJANGO_SETTINGS_MODULE"] = "chartreview.settings"
    django.setup()
    snapshot = read_stored_values(token)
    snapshot["model_probabilities"] = score_with_stored_models()
    snapshot["bundle_probabilities"] = score_with_bundle(bundle_file)
    json.dump(snapshot, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
