"""What a change amounts to: which functions it edits, and which of its edits cannot be read."""
