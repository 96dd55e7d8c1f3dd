"""What a graph means: its execution on terms, and on values."""
