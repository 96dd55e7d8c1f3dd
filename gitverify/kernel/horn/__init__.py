"""The trusted half of the Horn engine: what the clauses mean, and whether a solution fits them."""

from gitverify.kernel.horn.clauses import Certificate

__all__ = ["Certificate"]
