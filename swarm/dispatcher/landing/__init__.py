"""From saved work to a commit on the run's branch: the guards, the queue and the checks."""
