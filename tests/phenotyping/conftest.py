"""Fixtures that the tests of several `phenotyping` features share."""

import pytest
from django.test import Client
from django.urls import reverse

from tests.support.files import build_csv, build_labels_csv, build_note_text, get_true_labels
from tests.support.studies import create_member, import_labels_csv, import_notes_csv

NOISY_LABEL_PERIOD = 23


class StudyPageClient(Client):
    """A signed-in client that takes the name of one of its study's URLs, and that URL's other arguments."""

    def __init__(self, actor):
        super().__init__()
        self.force_login(actor.user)
        self.study_id = actor.study.pk

    def get_page(self, url_name, /, *url_arguments, **query):
        """Send a GET request."""
        return self.get(reverse(url_name, args=[self.study_id, *url_arguments]), query)

    def post_page(self, url_name, /, *url_arguments, **data):
        """Send a POST request, and follow its redirects."""
        return self.post(reverse(url_name, args=[self.study_id, *url_arguments]), data, follow=True)


@pytest.fixture
def page_client(operator):
    """A `StudyPageClient` for a member who has every role."""
    return StudyPageClient(create_member(operator, "ada", "rater", "senior", "reviewer", "admin"))


@pytest.fixture
def noisy_operator(operator):
    """The operator of a study of 220 charts with a `site` attribute. Of its 200 labelled charts, 9 are mislabelled."""

    def get_noisy_labels(number):
        is_flipped = number % NOISY_LABEL_PERIOD == 1
        return {name: positive != is_flipped for name, positive in get_true_labels(number).items()}

    rows = []
    for number in range(220):
        split = "test" if number % 5 == 4 else "train"
        rows.append([f"n{number}", f"p{number}", split, "AB"[number % 2], build_note_text(number)])
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "site", "text"], *rows))
    import_labels_csv(operator, build_labels_csv(range(200), get_noisy_labels))
    return operator
