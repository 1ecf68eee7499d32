"""Backup and restore of every table, in a file format that is the same for SQLite and PostgreSQL."""
