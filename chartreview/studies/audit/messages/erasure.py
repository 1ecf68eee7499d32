"""Audit messages for the creation and erasure of studies, and the erasure of patients."""

MESSAGES = {
    "patient.erased": "Erased a patient",
    "patient.looked_up": "Asked who saw a patient",
    "removal.stopped": "Stopped an undoing or erasing part of the way",
    "study.created": "Created the study, with a chart for each {unit}",
    "study.erased": "Erased the study {study}",
}
