"""Tests of gitverify's own verdicts against compiled code. See docs/soundness.md."""
