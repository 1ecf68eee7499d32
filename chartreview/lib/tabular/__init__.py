"""Serialization of tables to CSV, XLSX and JSON Lines."""
