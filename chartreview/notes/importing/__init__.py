"""Importing a file of notes: `reader` parses its rows, `writer` stores them, and `tasks` runs both as a job."""
