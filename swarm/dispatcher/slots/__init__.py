"""The pool of reusable worktrees, and running a job in one."""
