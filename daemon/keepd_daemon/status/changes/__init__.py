"""Telling subscribers what has changed."""
