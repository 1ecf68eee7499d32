"""Importing Label Studio's JSON, JSON-MIN and CSV exports."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from chartreview.lib.exceptions import UserError
from tests.support.label_files import get_labels, get_ratings, import_lines, import_objects


def build_task(number, *annotations):
    return {"id": 90 + number, "data": {"note_id": f"n{number}"}, "annotations": list(annotations)}


def build_annotation(*results, user_id=1, **fields):
    return {"completed_by": user_id, "result": list(results), **fields}


def build_choice(control, *choices):
    return {"from_name": control, "type": "choices", "value": {"choices": list(choices)}}


def build_region(start, label, **choices):
    """Return the results of a labelled span with a choice for each control in `choices`."""
    span = {"start": start, "end": start + 4}
    values = {"finding": {"labels": [label]}} | {control: {"choices": [choice]} for control, choice in choices.items()}
    return [{"id": f"r{start}", "from_name": control, "value": span | value} for control, value in values.items()]


def build_flat_row(number, **fields):
    return {"note_id": f"n{number}", "id": 90 + number, "annotator": 1, "annotation_id": number} | fields


def build_span(start, label):
    return {"start": start, "end": start + 4, "text": "text", "labels": [label]}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"was_cancelled": True}, "cancelled"),
        ({"last_action": "rejected"}, "rejected"),
        ({"last_action": "prediction"}, "unchanged prediction"),
        ({"reviews": [{"id": 2, "accepted": False}, {"id": 1, "accepted": True}]}, "rejected"),
    ],
)
def test_an_invalid_annotation_is_skipped_and_reported(actor, fields, reason):
    report = import_objects(actor, build_task(0, build_annotation(build_choice("gout", "Yes"), **fields)))
    assert get_labels(actor) == {}
    assert reason in report


def test_an_annotation_that_was_accepted_after_a_rejection_counts(actor):
    reviews = [{"id": 1, "accepted": False}, {"id": 2, "accepted": True}]
    import_objects(actor, build_task(0, build_annotation(build_choice("gout", "Yes"), reviews=reviews)))
    assert get_labels(actor) == {"gout": {"n0": True}}


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"assertion": "Absent"}, {"Cough": {"n0": False}}),
        ({"assertion": "Present", "severity": "Severe"}, {"Cough": {"n0": True}}),
        ({"negated": "Yes"}, {"Cough": {"n0": False}}),
        ({"is_negated": "No"}, {"Cough": {"n0": True}}),
        ({"present": "No"}, {"Cough": {"n0": False}}),
        ({"certainty": "Possible"}, {"Cough": {}}),
        ({"assertion": "Present", "experiencer": "Mother"}, {}),
        ({"treated": "No"}, {}),
    ],
)
def test_a_regions_choices_decide_its_answer(actor, choices, expected):
    import_objects(actor, build_task(0, build_annotation(*build_region(0, "Cough", **choices))))
    assert get_labels(actor) == expected


def test_one_present_region_outweighs_an_absent_one(actor):
    regions = [*build_region(0, "Cough", assertion="Absent"), *build_region(9, "cough")]
    import_objects(actor, build_task(0, build_annotation(*regions)))
    assert get_labels(actor) == {"Cough": {"n0": True}}


def test_an_unrecognized_choice_is_never_absent_and_can_be_mapped(actor):
    tasks = [
        build_task(0, build_annotation(*build_region(0, "Cough", course="Worsening"))),
        build_task(1, build_annotation(*build_region(0, "Cough"))),
    ]
    assert "1 answer (“worsening”)" in import_objects(actor, *tasks, unmarked_absent=True)
    assert get_labels(actor) == {"Cough": {"n1": True}}
    import_objects(actor, *tasks, values={"Worsening": "present"})
    assert get_labels(actor) == {"Cough": {"n0": True, "n1": True}}


def test_a_relation_from_a_negation_cue_negates_its_region(actor):
    relation = {"type": "relation", "from_id": "r0", "to_id": "r9", "direction": "right"}
    annotation = build_annotation(*build_region(0, "Negation"), *build_region(9, "Cough"), relation)
    import_objects(actor, build_task(0, annotation))
    assert get_labels(actor) == {"Cough": {"n0": False}}


@pytest.mark.parametrize("choice", ["Maybe", "Not documented", "Heavy", "3"])
def test_an_answer_is_never_a_phenotype(actor, choice):
    annotation = build_annotation(build_choice("gout", "No"), build_choice("smoking", choice))
    import_objects(actor, build_task(0, annotation))
    assert {name: labels for name, labels in get_labels(actor).items() if name != "smoking"} == {"gout": {"n0": False}}


def test_the_choices_of_a_list_are_phenotypes_except_none(actor):
    tasks = [
        build_task(0, build_annotation(build_choice("q1", "Gout", "Pain"))),
        build_task(1, build_annotation(build_choice("q1", "None"))),
        build_task(2, build_annotation(build_choice("q1", "Unsure"))),
    ]
    import_objects(actor, *tasks, unmarked_absent=True)
    assert get_labels(actor) == {"Gout": {"n0": True, "n1": False}, "Pain": {"n0": True, "n1": False}}


def test_a_single_choice_that_names_a_phenotype_of_the_study_marks_it(actor):
    create_phenotype(actor=actor, name="Gout")
    import_objects(actor, build_task(0, build_annotation(build_choice("q1", "gout"))))
    assert get_labels(actor) == {"Gout": {"n0": True}}


def test_a_taxonomy_marks_its_last_name_and_free_text_is_reported(actor):
    taxonomy = {"from_name": "dx", "value": {"taxonomy": [["Joints", "Gout"], ["Lungs", "Cough", "Absent"]]}}
    comment = {"from_name": "why", "value": {"text": ["See the plan"]}}
    report = import_objects(actor, build_task(0, build_annotation(taxonomy, comment)))
    assert get_labels(actor) == {"Gout": {"n0": True}, "Cough": {"n0": False}}
    assert "were not imported: 1 row" in report


def test_ground_truth_is_a_label_and_other_tasks_are_ratings(actor):
    agreeing = [build_annotation(build_choice("gout", "Yes"), user_id=user_id) for user_id in (1, 2)]
    ground_truth = build_annotation(build_choice("gout", "No"), user_id=3, ground_truth=True)
    tasks = [build_task(0, *agreeing, ground_truth), build_task(1, *agreeing), build_task(2, agreeing[0])]
    report = import_objects(actor, *tasks)
    assert get_labels(actor) == {"gout": {"n0": False, "n1": True}}
    assert {chart_id for chart_id, _, _ in get_ratings(actor)} == {"n1", "n2"}
    assert "1 of 3 charts remains unlabelled" in report


def test_a_persons_latest_annotation_is_used(actor):
    later = build_annotation(build_choice("gout", "No"), updated_at="2025-03-01T09:00:00-05:00")
    earlier = build_annotation(build_choice("gout", "Yes"), updated_at="2025-03-01T12:00:00Z")
    import_objects(actor, build_task(0, later, earlier))
    assert get_labels(actor) == {"gout": {"n0": False}}


def test_the_id_in_a_tasks_data_names_the_chart(actor):
    annotations = [build_annotation(build_choice("gout", "Yes"))]
    import_objects(actor, {"id": 1, "data": {"id": "n2"}, "annotations": annotations})
    assert get_labels(actor) == {"gout": {"n2": True}}


def test_a_task_number_is_not_taken_for_a_chart_id(actor):
    task = {"id": 1, "data": {"accession": "n2"}, "annotations": [build_annotation(build_choice("gout", "Yes"))]}
    with pytest.raises(UserError, match="own task number"):
        import_objects(actor, task)
    import_objects(actor, task, columns={"accession": "note_id"})
    assert get_labels(actor) == {"gout": {"n2": True}}


@pytest.mark.parametrize("annotations", [[1], [{"result": [{"value": 1}]}], [{"result": [], "reviews": [None]}], "x"])
def test_malformed_annotations_are_rejected_with_their_row(actor, annotations):
    with pytest.raises(UserError, match="Row 1: the column “annotations”"):
        import_objects(actor, {"data": {"note_id": "n0"}, "annotations": annotations})


def test_json_min_gives_answers_and_lists_but_not_its_metadata(actor):
    rows = [
        build_flat_row(0, gout="Yes", found={"choices": ["Cough", "Pain"]}, lead_time=1),
        build_flat_row(1, gout="Not documented", found="Pain", lead_time=1),
    ]
    import_objects(actor, *rows)
    assert get_labels(actor) == {"gout": {"n0": True}, "Cough": {"n0": True}, "Pain": {"n0": True, "n1": True}}


def test_a_flat_export_pairs_each_span_with_its_status(actor):
    spans = [build_span(0, "Cough"), build_span(9, "Pain")]
    import_objects(actor, build_flat_row(0, label=spans, assertion=["Absent", "Present"]))
    assert get_labels(actor) == {"Cough": {"n0": False}, "Pain": {"n0": True}}
    with pytest.raises(UserError, match="Row 1: the column “assertion” does not have one status for each"):
        import_objects(actor, build_flat_row(0, label=spans, assertion="Absent"))


def test_a_flat_export_asks_whether_a_choice_is_about_the_span(actor):
    row = build_flat_row(0, label=[build_span(0, "Cough")], state="Absent")
    with pytest.raises(UserError, match="whether the column “state”"):
        import_objects(actor, row)
    import_objects(actor, row, columns={"state": "status"})
    assert get_labels(actor) == {"Cough": {"n0": False}}


def test_a_csv_export_with_two_annotators_gives_their_latest_ratings(actor):
    lines = ["annotation_id,annotator,gout,id,note_id", "3,1,No,90,n0", "1,1,Yes,90,n0", "2,b@example.org,No,90,n0"]
    import_lines(actor, *lines)
    assert get_ratings(actor) == {("n0", "label-studio-1", "absent"), ("n0", "b@example.org", "absent")}
