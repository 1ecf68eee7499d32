"""The default split of a patient."""

from chartreview.notes.models import Split


def test_the_hashed_split_of_a_patient_id_never_changes():
    assert [Split.from_hash(patient_id) for patient_id in ("1", "2", "9")] == ["train", "train", "test"]


def test_a_fifth_of_patients_hash_to_the_test_set():
    test_count = sum(Split.from_hash(str(number)) == "test" for number in range(20_000))
    assert 0.19 < test_count / 20_000 < 0.21
