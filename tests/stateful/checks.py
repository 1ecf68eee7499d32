"""Comparisons of the product's exports and report with the reference model."""

import pytest

from chartreview.notes.models import Chart
from chartreview.notes.search.parser import parse_query
from chartreview.notes.search.queries import search_charts
from phenotyping.classifiers.queries import get_active_models
from phenotyping.reports.study_report import StudyReport
from tests.stateful.patients import get_split, parse_patient_id
from tests.stateful.reference import DISPUTE
from tests.support.files import get_true_labels
from tests.support.studies import export_rows


def check_notes(operator, reference):
    rows = [(row["note_id"], parse_patient_id(row["chart_id"]), row["split"]) for row in export_rows(operator, "notes")]
    expected = [(note_id, note.patient, get_split(note.patient)) for note_id, note in reference.notes.items()]
    assert sorted(rows) == sorted(expected)


def check_search(operator, reference):
    chart_ids = Chart.objects.filter(search_charts(operator, parse_query("vodka"))).values_list(
        "external_id", flat=True
    )
    expected = [patient for patient in sorted(reference.patients) if get_true_labels(patient)["Alcohol"]]
    assert sorted(map(parse_patient_id, chart_ids)) == expected


def check_ratings(operator, reference):
    rows = [
        ((parse_patient_id(row["chart_id"]), row["phenotype"], row["rater"]), row["answer"] == "present")
        for row in export_rows(operator, "ratings")
    ]
    assert sorted(rows) == sorted(reference.get_ratings().items())


def check_labels(operator, reference):
    rows = [
        ((parse_patient_id(row["chart_id"]), row["phenotype"]), (row["label"] == "1", row["source"]))
        for row in export_rows(operator, "labels")
    ]
    assert dict(rows) == reference.get_labels()
    assert len(rows) == len(dict(rows))


def check_predictions(operator, reference):
    """Each active model scores exactly the study's charts. Return their flags, by patient and phenotype."""
    models = {model.phenotype.name: model for model in get_active_models(operator.study)}
    flags = {}
    for row in export_rows(operator, "predictions"):
        model = models[row["phenotype"]]
        is_flagged = not model.ranks_only and float(row["probability"]) >= model.threshold
        assert (row["positive"], row["model_version"]) == (str(int(is_flagged)), str(model.version))
        flags[parse_patient_id(row["chart_id"]), row["phenotype"]] = is_flagged
    assert flags.keys() == {(patient, name) for patient in reference.patients for name in models}
    return flags


def check_model_versions(operator, reference):
    for phenotype in operator.study.phenotypes.all():
        for version, created_at in phenotype.trained_models.values_list("version", "created_at"):
            assert reference.model_versions.setdefault((phenotype.name, version), created_at) == created_at


def check_report(operator, reference, flags):
    report = StudyReport(operator.study)
    labels = reference.get_labels()
    labelled_splits = [get_split(patient) for patient in {patient for patient, _ in labels}]
    expected_flow = {
        "Notes imported": len(reference.notes),
        "Charts": len(reference.patients),
        "Disputes still open": list(reference.get_outcomes().values()).count(DISPUTE),
        "Labelled charts in the training share": labelled_splits.count("train"),
        "Labelled charts in the test share": labelled_splits.count("test"),
    }
    assert {step: report.chart_flow.counts_by_title[step] for step in expected_flow} == expected_flow
    for section in report.sections:
        name = section.phenotype.name
        values = {patient: label.value for (patient, phenotype), label in labels.items() if phenotype == name}
        assert tuple(section.label_count) == (len(values), sum(values.values()))
        evaluations = [(name, evaluation.model_version, evaluation.threshold) for evaluation in section.evaluations]
        assert evaluations == [evaluation for evaluation in reference.evaluations if evaluation[0] == name]
        for results in section.results:
            assert (results.model, results.threshold) == (section.model, section.model.threshold)
            if results.evaluation and not results.changes_since:
                _check_test_sensitivity(results, values, {patient: flags[patient, name] for patient in values})


def _check_test_sensitivity(results, values, flags):
    """A metric that the report presents as current follows from today's labels and predictions."""
    chart_ids = Chart.objects.filter(pk__in=results.sample.chart_ids.tolist()).values_list("external_id", flat=True)
    patients = list(map(parse_patient_id, chart_ids))
    assert {get_split(patient) for patient in patients} <= {"test"}
    case_flags = [flags[patient] for patient in patients if values[patient]]
    has_both_classes = 0 < len(case_flags) < len(patients)
    expected = pytest.approx(sum(case_flags) / len(case_flags)) if has_both_classes else None
    assert results.metrics["sensitivity"]["value"] == expected


def check_study(operator, reference):
    check_notes(operator, reference)
    check_search(operator, reference)
    check_ratings(operator, reference)
    check_labels(operator, reference)
    check_model_versions(operator, reference)
    check_report(operator, reference, check_predictions(operator, reference))
