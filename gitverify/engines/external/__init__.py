"""Verifiers that are not part of gitverify: how they are defined, run and understood."""
