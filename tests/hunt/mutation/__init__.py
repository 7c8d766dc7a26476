"""Mutates pairs, runs both sides with lli, and holds the verdict against what happened."""
