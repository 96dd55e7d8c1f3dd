"""Searches for proofs and witnesses. Nothing here is trusted: `kernel` decides."""
