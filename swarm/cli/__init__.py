"""Parses arguments and shows results. Holds no rules."""
