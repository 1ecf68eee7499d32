"""Serves a study that has an open round, for browser tests."""

from contextlib import contextmanager

from tests.support import files


@contextmanager
def serve_round(installation, raters, note_numbers):
    """Serve 60 labelled charts and a round of `note_numbers`. Yield a function that lists the rows of an API path."""
    installation.import_file("import_notes", files.build_notes_csv([*range(60), *note_numbers]))
    installation.import_file("import_labels", files.build_labels_csv(range(60)))
    for name in raters:
        installation.create_user(name, "rater")
    api = installation.create_api_session()
    study_url = f"{installation.url}/api/studies/1"
    with installation.start_server():
        body = {"name": "First", "raters": raters, "ratings_per_chart": len(raters)}
        api.post(f"{study_url}/rounds/", json=body).raise_for_status()
        yield lambda path: api.get(f"{study_url}/{path}/?page_size=1000").json()["results"]
