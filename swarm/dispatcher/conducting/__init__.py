"""Serves an agent chat that drives a run itself."""
