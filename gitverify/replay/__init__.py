"""Turns a candidate input into a witness: shrunk, run natively and described."""
