"""A deterministic generator of synthetic discharge summaries, for the demo and the benchmarks. Start at `summaries`."""
