"""Every URL that accepts GET makes few queries, and no more of them as the study grows."""

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotations.rounds.models import Round
from chartreview.jobs.models import Worker
from phenotyping.keywords.actions import request_keyword_count, request_related_words
from tests.access import ALLOWED_ROLES
from tests.support import files, studies
from tests.support.cohorts import review_chart
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.urls import build_url, get_url_arguments, list_routes

INITIAL_NOTE_COUNT = 80
UNLABELLED_NOTE_NUMBERS = range(1000, 1020)  # Enough to draw a prevalence sample.
DEFAULT_MAX_QUERIES = 25
MAX_QUERIES = {"home": 30, "report": 45, "api-reports-summary": 45}  # These make a few for each phenotype.
AGREEMENT_CELL = "?a=bystander&b=colleague&row=present&column=absent"
QUERY_STRINGS = {
    "charts": ["", "?phenotype={phenotype}"],
    "chart": ["", "?phenotype={phenotype}"],
    "agreement-cell": [AGREEMENT_CELL],
    "api-agreements-charts": [AGREEMENT_CELL],
    "api-corrections-effects": ["?model={model}"],
    "api-sightings-list": ["?patient_id=p7"],
    "api-surveys-preview": ["?phenotype=Alcohol&size=20"],
}


class GrowingStudy:
    """A study that gains notes, labels, ratings and reviews, while its phenotypes, members and rounds stay the same."""

    def __init__(self, operator):
        self.operator = operator
        self.note_count = INITIAL_NOTE_COUNT
        self.raters = [studies.create_member(operator, name, "rater") for name in ("bystander", "colleague")]
        self.admin = studies.create_member(operator, "ada", "admin", "reviewer", "senior")
        open_round(operator, *self.raters)
        studies.import_notes_csv(operator, files.build_notes_csv(UNLABELLED_NOTE_NUMBERS))
        request_related_words(actor=operator)

    def add_charts(self, chart_count):
        """Import `chart_count` charts, and rate and review as many. Return the chart that was rated last."""
        numbers = range(self.note_count, self.note_count + chart_count)
        self.note_count += chart_count
        studies.import_notes_csv(self.operator, files.build_notes_csv(numbers))
        studies.import_labels_csv(self.operator, files.build_labels_csv(numbers))
        request_keyword_count(actor=self.operator, phenotype=self.operator.study.phenotypes.first())
        studies.run_queued_jobs(self.operator)
        for index in range(chart_count):
            rate_next_chart(self.raters[0], {"Alcohol": "present"})
            worksheet = rate_next_chart(self.raters[1])
            review_chart(self.admin, self.note_count - INITIAL_NOTE_COUNT - index, "confirm")
        decide_next_dispute(self.admin, "present")
        return worksheet.item.chart


def set_up_preconditions(url_name):
    """Create the state without which a URL returns an error, but which would change the response of other URLs."""
    if url_name == "api-surveys-preview":
        Round.objects.update(open=False)
    elif url_name == "health":
        Worker.objects.create(name="worker", seen_at=timezone.now())


@transaction.atomic
def request_and_count_queries(client, url_name, url):
    set_up_preconditions(url_name)
    with CaptureQueriesContext(connection) as queries:
        response = client.get(url)
        list(response)  # A streaming response runs its queries only when it is read.
    query_count = sum("SAVEPOINT" not in query["sql"] for query in queries)
    transaction.set_rollback(True)
    return response.status_code, query_count


def count_queries_by_url(admin_client, rater_client, url_arguments):
    """Return the query count of each URL that accepts GET. An error response from any of them fails the test."""
    query_counts = {}
    errors = {}
    for name, route in list_routes():
        is_for_raters = "rater" in ALLOWED_ROLES[name] and "admin" not in ALLOWED_ROLES[name]
        client = rater_client if is_for_raters else admin_client
        for query_string in QUERY_STRINGS.get(name, [""]):
            url = build_url(name, route, url_arguments) + query_string.format(**url_arguments)
            status_code, query_count = request_and_count_queries(client, name, url)
            if status_code < 400:
                query_counts[name, query_string] = query_count
            elif status_code != 405:
                errors[name] = status_code
    assert errors == {}
    return query_counts


def test_no_url_makes_many_queries_or_more_queries_for_more_data(trained_operator, create_client):
    study = GrowingStudy(trained_operator)
    clients = [create_client(study.admin), create_client(study.raters[0])]
    chart = study.add_charts(1)
    study.add_charts(2)
    url_arguments = get_url_arguments(trained_operator.study, chart)
    initial_counts = count_queries_by_url(*clients, url_arguments)
    study.add_charts(8)
    final_counts = count_queries_by_url(*clients, url_arguments)

    assert len(final_counts) > 100
    assert {
        url: (initial_counts[url], count) for url, count in final_counts.items() if count > initial_counts[url]
    } == {}
    assert {
        name: count for (name, _), count in final_counts.items() if count > MAX_QUERIES.get(name, DEFAULT_MAX_QUERIES)
    } == {}
