"""What the commands do: runs, ranges, the gate, the cache and the notes."""
