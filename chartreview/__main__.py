"""The entry point of `python -m chartreview`."""

from chartreview.cli import main

main()
