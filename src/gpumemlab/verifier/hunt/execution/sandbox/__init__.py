"""Runs any function with lli, on a runtime that checks each access and gives threads their turns."""
