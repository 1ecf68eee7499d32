"""The append-only audit trail: recording, querying and displaying events."""
