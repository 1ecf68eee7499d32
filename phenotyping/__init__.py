"""Trained models and every feature that uses them, one subpackage for each feature."""
