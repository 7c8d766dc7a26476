"""Looks for one input on which AFTER is wrong, runs both sides on it, and explains the difference."""
