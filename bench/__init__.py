"""Benchmarks. Each figure is a ratio to a baseline or a bound taken in the same run, with scripted agents."""
