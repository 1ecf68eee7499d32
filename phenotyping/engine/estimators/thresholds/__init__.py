"""The default CNN's threshold filters, which compare a named value in a note with a cut."""
