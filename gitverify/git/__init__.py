"""Repositories, the changes in them, and the notes that store verdicts."""
