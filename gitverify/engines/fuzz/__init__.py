"""Coverage-guided testing in the interpreter. It finds differences, and never proves anything."""

from gitverify.engines.fuzz.search import Fuzzer

__all__ = ["Fuzzer"]
