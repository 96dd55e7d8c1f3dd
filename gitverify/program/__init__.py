"""One version of a project as a program: its index, its units, and how they link."""
