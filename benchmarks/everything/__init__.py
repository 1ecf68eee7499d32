"""Times every page, endpoint, command, job and model at several sizes, and prints the worst first.

Each result is appended to results.jsonl in the output directory as soon as it is measured.
Linux only, since memory is read from /proc.
"""
