"""Importing a small file of labels, and reading back what it stored."""

import json

from annotations.importing.columns import LabelImportOptions
from annotations.labels.queries import get_settled_labels
from annotations.rating.queries import get_counted_ratings
from tests.support.studies import import_labels_csv


def import_lines(actor, *lines, **options):
    """Import `lines` as a file, and return the report as one string."""
    return " ".join(import_labels_csv(actor, "\n".join(lines).encode(), choices=LabelImportOptions(**options)))


def import_objects(actor, *objects, **options):
    return import_lines(actor, json.dumps(objects), **options)


def get_labels(actor):
    """Return the settled labels by phenotype name, then by chart id."""
    labels = {phenotype.name: {} for phenotype in actor.study.phenotypes.all()}
    for label in get_settled_labels(actor.study).select_related("chart", "phenotype"):
        labels[label.phenotype.name][label.chart.external_id] = label.positive
    return labels


def get_ratings(actor):
    fields = ("submission__chart__external_id", "submission__rater__username", "answer")
    return set(get_counted_ratings(actor.study).values_list(*fields))
