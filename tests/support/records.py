"""Imports structured data in process."""

from chartreview.records.importing.actions import request_record_import
from tests.support.files import build_csv
from tests.support.studies import run_job


def import_records_csv(actor, kind, *rows, **options):
    return run_job(request_record_import(actor=actor, kind=kind, upload=[build_csv(*rows)], **options))
