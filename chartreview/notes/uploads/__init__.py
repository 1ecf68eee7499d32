"""Files of notes, labels or structured data that are held while an admin previews their import."""
