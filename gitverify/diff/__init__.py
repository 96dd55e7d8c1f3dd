"""Where two versions of a function part, and where they meet again."""
