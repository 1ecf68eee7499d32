"""The senior's work: deciding disputes, and amending or undoing those decisions."""
