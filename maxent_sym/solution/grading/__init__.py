"""Grading another solver's answer."""
