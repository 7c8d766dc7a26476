"""Grades handed-in notebooks: finds them, runs each in a confined kernel, and reports the marks."""
