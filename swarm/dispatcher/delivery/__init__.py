"""From the run's branch to the user's own, or to a pull request."""
