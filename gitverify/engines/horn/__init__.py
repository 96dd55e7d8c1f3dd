"""Predicate pairing (De Angelis, Fioravanti, Pettorossi and Proietti) on Horn clauses."""

from gitverify.engines.horn.search import Horn

__all__ = ["Horn"]
