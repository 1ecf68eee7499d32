"""Labels, which are the settled answers, and disputes, which wait for a senior."""
