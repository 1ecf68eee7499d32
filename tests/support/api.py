"""A pytest plugin with fixtures that call the API in process."""

import pytest
from rest_framework.test import APIClient

from chartreview.studies.accounts.tokens import issue_token
from tests.support.studies import create_member


class StudyApiClient:
    """The API client of a new member, authenticated by token. Paths are relative to the study."""

    def __init__(self, operator, name, roles):
        self.actor = create_member(operator, name, *roles)
        self.root = f"/api/studies/{operator.study.pk}/"
        self.client = APIClient(headers={"Authorization": f"Token {issue_token(actor=operator, user=self.actor.user)}"})

    def get(self, path, /, **query):
        return self.client.get(self.root + path, query)

    def get_results(self, path, /, **query):
        return self.get(path, **query).json()["results"]

    def post(self, path, /, **body):
        return self.client.post(self.root + path, body, format="json")

    def put(self, path, /, **body):
        return self.client.put(self.root + path, body, format="json")


@pytest.fixture
def create_api_client(operator):
    """A function that takes a username and roles, and returns that new member's `StudyApiClient`."""
    return lambda name, *roles: StudyApiClient(operator, name, roles)


@pytest.fixture
def admin_api(create_api_client):
    """The API client of the admin `ada`."""
    return create_api_client("ada", "admin")
