"""Turns a candidate input into a finding: shrunk, run natively and described."""

from gitverify.check.replay.confirmation import Finding, confirm

__all__ = ["Finding", "confirm"]
