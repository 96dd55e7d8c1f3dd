"""Wall-clock limits. They end work that overruns, and never steer it: see `effort` for that."""

from time import monotonic


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self.end - monotonic())

    @property
    def passed(self) -> bool:
        return monotonic() >= self.end
