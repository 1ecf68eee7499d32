"""The row generators of the exported tables. Column names are public, and are listed in docs/exports.md."""
