"""Runs every thread and iteration of one shape on symbolic data, and compares the terms that are left."""
