"""Utilities that every app may use. Nothing in this package imports an app."""
