"""One attempt: its brief, its worker process, its sandbox and its harness."""
