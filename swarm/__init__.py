"""An orchestrator for coding agents that lands only verified work."""
