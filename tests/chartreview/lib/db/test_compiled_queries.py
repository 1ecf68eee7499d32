"""Compiled queries and `ValueList`."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import product

import pytest
from django.db import connection
from django.db.models import Exists, OuterRef

from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.actions import get_or_create_study_operator
from chartreview.studies.models import AuditEvent, Study

STUDY_NAMES = ["Trial", "100% “odd” 🙂", 'a "b", \\c', "007"]


@pytest.fixture
def studies(transactional_db):
    studies = [get_or_create_study_operator(name).study for name in STUDY_NAMES]
    for study in studies:
        study.events.create(action="second", detail={"of": study.name})
    return studies


def filter_events(study, since, *, newest_first):
    has_known_name = Exists(Study.objects.filter(pk=OuterRef("study"), name__in=STUDY_NAMES))
    events = AuditEvent.objects.filter(has_known_name, study=study, at__gte=since).select_related("study")
    return events.order_by("-pk" if newest_first else "pk")


def summarise_events(events):
    return [(event.pk, event.at, event.detail, event.study.name) for event in events]


@compiled_query
def list_study_names(study_id):
    return Study.objects.filter(pk=study_id).values_list("name", flat=True)


@compiled_query
def list_studies_named(names):
    return Study.objects.filter(name__in=ValueList(names, "text")).order_by("pk")


def test_a_compiled_query_returns_the_same_rows_as_its_queryset(studies):
    list_events = compiled_query(filter_events)
    offsets = [timedelta(0), timedelta(microseconds=1), timedelta(days=1)]
    row_counts = set()
    for study, offset, newest_first in product(studies, offsets, [False, True]):
        since = study.events.earliest("pk").at + offset
        rows = summarise_events(list_events(study, since, newest_first=newest_first))
        assert rows == summarise_events(filter_events(study, since, newest_first=newest_first))
        row_counts.add(len(rows))
    assert row_counts == {0, 1, 2}


def test_a_compiled_query_rejects_none():
    with pytest.raises(TypeError, match=r"list_study_names\(\) must not be None"):
        list_study_names(None)


def test_threads_share_a_compiled_query_but_not_its_arguments(studies):
    def query_repeatedly(study):
        names = {name for _ in range(100) for name in list_study_names(study.pk)}
        connection.close()
        return names

    with ThreadPoolExecutor(len(studies)) as executor:
        assert list(executor.map(query_repeatedly, studies)) == [{name} for name in STUDY_NAMES]


def test_a_value_list_may_contain_any_text(studies):
    assert list_studies_named({*STUDY_NAMES[1:], "7"}) == studies[1:]


def test_an_empty_value_list_matches_nothing(studies):
    assert list_studies_named([]) == []


def test_a_value_list_may_exceed_the_parameter_limit_of_the_database(studies):
    primary_keys = range(studies[1].pk, studies[1].pk + 300_000)
    assert list(Study.objects.exclude(pk__in=ValueList(primary_keys))) == studies[:1]
