"""Audit messages for jobs and backups."""

MESSAGES = {
    "job.cancelled": "Cancelled job {job}: {kind}",
    "job.interrupted": "Job {job} ended because its command was stopped: {kind}",
    "job.requested": "Started job {job}: {kind}",
    "study.backed_up": "Started a backup of the whole study",
    "study.restored": "Restored the backup of {made_at}",
}
