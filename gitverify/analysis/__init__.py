"""Facts about graphs that need no solver: loops, liveness, mod/ref, and where two graphs part."""
