"""Who works on what, within which budget, and what their attempts come to."""
