"""Bulk operations, query expressions and migration handling for SQLite and PostgreSQL."""
