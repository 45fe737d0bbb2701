"""Acts on directives: one loop, the worktree pool, the landing queue and the control socket."""
