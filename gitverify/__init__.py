"""Regression verification for C commits."""

__version__ = "0.1.0"
