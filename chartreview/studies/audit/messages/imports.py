"""Audit messages for uploads, imports and undone imports."""

MESSAGES = {
    "import.undone": "Undid an import of {content}",
    "labels.imported": "Imported labels",
    "notes.imported": "Imported notes",
    "ratings.imported": "Imported ratings",
    "records.imported": "Imported {kind}",
    "roster.linked": "An upgrade linked charts to the roster's patients: {linked}. Test charts: {before}, now {after}",
    "rule.saved": "Saved the rule {rule}",
    "study.unit_set": "Chose a chart for each {unit}",
    "upload.discarded": "Discarded file {upload}",
    "upload.previewed": "Previewed file {upload}",
    "upload.received": "Gave file {upload}, of {content}, for import",
    "vocabulary.imported": "Imported a vocabulary",
}
