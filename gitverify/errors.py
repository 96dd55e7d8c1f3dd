"""The ways in which work stops early."""

from enum import StrEnum


class Cause(StrEnum):
    """Why a verdict is `unknown`."""

    SETUP = "setup"
    """A header, macro or flag is missing, or was guessed wrongly."""
    PLATFORM = "platform"
    """The code is for a system or processor that this compiler cannot build for."""
    INACTIVE = "inactive"
    """No configuration that was tried compiles the edit."""
    UNSUPPORTED = "unsupported"
    EFFORT = "effort"
    CLOCK = "clock"
    """The budget's seconds ran out before its effort did. Another run may decide it."""
    LIMIT = "limit"
    """A cap on size or memory, or a worker that died."""


class UsageError(Exception):
    """Bad input or set-up. The message names the cause and the remedy; the exit status is 2."""


class Unsupported(Exception):
    """Code that cannot be modelled. It makes what depends on it `unknown`, and nothing else."""

    def __init__(
        self,
        reason: str,
        file: str = "",
        line: int = 0,
        remedy: str = "",
        cause: Cause = Cause.UNSUPPORTED,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.file = file
        self.line = line
        self.remedy = remedy
        self.cause = cause

    @property
    def details(self) -> tuple[str, int, str, Cause]:
        return self.file, self.line, self.remedy, self.cause

    def again(self) -> "Unsupported":
        """A copy to raise, since one that is kept would gather every traceback."""
        return Unsupported(self.reason, *self.details)


class OutOfEffort(Exception):
    """An allowance of effort is spent."""
