"""Exporting and importing models as bundles. docs/sharing.md describes what a bundle holds."""
