"""The column names that imports recognise, and the export layouts that they identify."""

import re
from collections.abc import Iterable, Mapping

MAX_KNOWN_NAME_LENGTH = 100


def normalize_name(name: str) -> str:
    """Return `name` without case or punctuation, so that "Note ID", "note_id" and "note.id" are equal."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def parse_name_lists(name_lists: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Split each value of `name_lists` at spaces, and normalise the names."""
    return {key: tuple(map(normalize_name, names.split())) for key, names in name_lists.items()}


COLUMN_ALIASES = parse_name_lists(
    {
        "note_id": "note_id row_id document_id doc_id docref_id report_id text_id id",
        "patient_id": (
            "patient_id subject_id person_id pat_id mrn pat_mrn_id patient_mrn medical_record_number patient"
        ),
        "encounter_id": (
            "encounter_id hadm_id hospital_admission_id visit_occurrence_id pat_enc_csn_id visit_id admission_id "
            "enc_id csn encounter"
        ),
        "chart_id": "chart_id",
        "record_id": "record_id",
        "split": "split",
        "phenotype": "phenotype",
        "answer": "answer label",
        "rater": "rater annotator",
        "text": "text note_text transcription report_text document_text note_body note content body",
        "written_at": (
            "written_at charttime note_datetime chartdate note_date service_date date_of_service date_of_servic_dttm "
            "date_of_service_dttm entry_instant_dttm contact_date document_date report_date text_date datetime date"
        ),
        "note_type": (
            "note_type category note_type_name ip_note_type_c_name document_type note_class_concept_id note_title"
        ),
        "line": "line line_number line_num line_no note_line text_sequence",
        "version": "contact_date_real contact_num note_version version note_csn_id",
        "error": "iserror",
        "deleted": (
            "deleted is_deleted deleted_yn deleted_flag delete_flag deleted_at delete_instant_dttm delete_user_id "
            "deleted_cat_c deleted_cat_c_name"
        ),
        "status": "note_status_c_name note_status_c note_status document_status doc_status report_status status",
    }
)
"""For each column meaning, the names that imply it, in order of priority."""

KNOWN_COLUMN_NAMES = {
    name for meaning, aliases in COLUMN_ALIASES.items() if meaning not in ("deleted", "status") for name in aliases
}
"""No phenotype can have one of these names. A column such as "status" has a meaning only in a file of notes."""
HEADER_NAMES = KNOWN_COLUMN_NAMES | {"name", "definition", "keywords"}
"""The names that mark a row as the header. The additional ones are those of a table of phenotypes."""

LAYOUT_COLUMNS = parse_name_lists(
    {
        "MIMIC-III NOTEEVENTS": "row_id subject_id category iserror text",
        "MIMIC-IV-Note": "note_id subject_id note_seq text",
        "OMOP NOTE": "note_id person_id note_text",
        "Epic Clarity": "note_id line note_text",
        "Gehrmann et al. (2018)": "hospital_admission_id subject_id chart_time cohort unsure",
    }
)
"""For each well-known export layout, the columns that identify it."""


def count_known_names(cells: Iterable[str]) -> int:
    """Count the distinct known column names among `cells`."""
    names = (normalize_name(cell) for cell in cells if len(cell) < MAX_KNOWN_NAME_LENGTH)
    return len(HEADER_NAMES.intersection(names))


def detect_layout(header: Iterable[str]) -> str:
    """Return the name of the first layout whose columns are all in `header`, or "" if there is none."""
    names = set(map(normalize_name, header))
    return next((layout for layout, columns in LAYOUT_COLUMNS.items() if names.issuperset(columns)), "")
