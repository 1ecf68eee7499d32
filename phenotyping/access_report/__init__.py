"""The "Who saw a patient?" report, which lists the audit events that concern one patient."""
