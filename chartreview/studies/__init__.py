"""Studies and their members, access control, user accounts and the audit trail."""
