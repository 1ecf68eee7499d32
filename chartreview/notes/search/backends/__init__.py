"""The search index on each database, behind the protocol in `base`."""
