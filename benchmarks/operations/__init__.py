"""Whole installations under load and under faults, on servers and processes of their own."""
