"""Decides what comes next. Pure: no clock, disk, git or randomness."""
