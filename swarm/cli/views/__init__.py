"""Ways to look at a run. They read the journal, the logs and git, and hold no rules."""
