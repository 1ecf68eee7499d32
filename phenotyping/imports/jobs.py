"""The kind of job that undoes an import."""

from phenotyping.erasure.jobs import build_removal_job_kind

UNDO_IMPORT_JOB = build_removal_job_kind("undo_import", "Undo an import", "phenotyping.imports.tasks.run_import_undo")
