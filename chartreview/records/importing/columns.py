"""The kinds of file of structured data, and the columns that each has."""

from chartreview.notes.columns import COLUMN_ALIASES, parse_name_lists
from chartreview.notes.models import ImportContent
from chartreview.notes.tables import IGNORE_MEANING, Table
from chartreview.records.models import FactKind

ROSTER_KIND = ImportContent.ENCOUNTERS.value
RECORD_KINDS = {ROSTER_KIND: "A roster of encounters", **dict(FactKind.choices)}

RECORD_COLUMN_ALIASES = COLUMN_ALIASES | parse_name_lists(
    {
        "admitted_at": (
            "admitted_at admittime admission_time admit_time admission_datetime hosp_admsn_time hosp_admsn_dttm "
            "inp_adm_date visit_start_datetime admission_date admit_date adm_date visit_start_date"
        ),
        "age": "age age_at_admission admission_age age_at_encounter age_years age_in_years pat_age patient_age",
        "anchor_age": "anchor_age",
        "anchor_year": "anchor_year",
        "sex": "sex gender sex_c_name sex_name pat_sex patient_sex gender_source_value sex_c",
        "code": "code icd_code icd9_code icd10_code diagnosis_code condition_source_value",
        "icd_version": "icd_version code_version code_system code_type vocabulary_id",
        "test": "test test_name lab lab_name component component_name label name",
        "medication": "medication medication_name drug drug_name name",
        "result": "result value result_value",
    }
)

_KIND_SPECIFIC_MEANINGS = {
    ImportContent.ENCOUNTERS: {
        "patient_id": "Patient id",
        "admitted_at": "Admission time",
        "age": "Age",
        "anchor_age": "Age in the anchor year",
        "anchor_year": "Anchor year",
        "sex": "Sex",
    },
    ImportContent.CODES: {"code": "Code", "icd_version": "ICD version"},
    ImportContent.RESULTS: {"test": "Name of the test", "result": "Result"},
    ImportContent.MEDICATIONS: {"medication": "Name of the medication"},
}
RECORD_COLUMN_MEANINGS = {
    kind.value: {"encounter_id": "Encounter id", **meanings, IGNORE_MEANING: "Leave out"}
    for kind, meanings in _KIND_SPECIFIC_MEANINGS.items()
}
"""For each of `RECORD_KINDS`, the meanings that a column can have, with their labels."""


def get_record_column_meanings(table: Table, kind: str) -> list[str]:
    """Return the meaning of each column of `table`, in a file of `kind`."""
    table.validate_overrides(RECORD_COLUMN_MEANINGS[kind])
    meanings = [table.meaning_overrides.get(column, IGNORE_MEANING) for column in range(len(table.header))]
    for meaning in RECORD_COLUMN_MEANINGS[kind]:
        column = table.find_column(meaning, RECORD_COLUMN_ALIASES)
        if column is not None:
            meanings[column] = meaning
    return meanings


def describe_unread_columns(table: Table, kind: str) -> list[str]:
    """Return a sentence that names the columns of `table` which an import of `kind` does not read, if there are any."""
    meanings = get_record_column_meanings(table, kind)
    names = [name for name, meaning in zip(table.header, meanings, strict=True) if name and meaning == IGNORE_MEANING]
    return [f"Columns that are not read: {', '.join(names)}."] if names else []
