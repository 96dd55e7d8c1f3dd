"""The three ways in which work stops early."""


class UsageError(Exception):
    """Bad input or set-up. The message names the cause and the remedy; the exit status is 2."""


class Unsupported(Exception):
    """Code that cannot be modelled. It makes what depends on it `unknown`, and nothing else."""

    def __init__(self, cause: str, file: str = "", line: int = 0, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = line
        self.remedy = remedy


class OutOfTime(Exception):
    """A deadline passed."""
