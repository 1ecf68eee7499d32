"""Tests that drive real servers, workers and a browser."""
