"""How a report from outside reaches a run, and the evidence that it is judged by."""
