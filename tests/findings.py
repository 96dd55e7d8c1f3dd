"""Search two versions of a C function `f` for a difference, as the pipeline does."""

from programs import program

from gitverify.effort import Effort
from gitverify.engines.fuzz import Fuzzer
from gitverify.ir.problem import equivalence
from gitverify.kernel.confirmation import confirm

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("assert", "stdlib", "string"))
PATIENT = 60


class AfterRuns(Effort):
    """Is spent once a fuzzer has made some runs."""

    def __init__(self, fuzzer, runs):
        super().__init__(PATIENT)
        self.fuzzer = fuzzer
        self.runs = fuzzer.runs + runs

    @property
    def is_spent(self):
        return self.fuzzer.runs >= self.runs


def problem(old, new, shared=""):
    programs = [program(f"{HEADERS}{shared}\n{source}\n") for source in (old, new)]
    return equivalence(*[(each, each.function("f")) for each in programs], lambda key: True)


def search(question, runs=1500):
    fuzzer = Fuzzer(question)
    for case in fuzzer.search(AfterRuns(fuzzer, runs)):
        if found := confirm(question, case, Effort(PATIENT)):
            return found
    return None


def finding(old, new, shared=""):
    return search(problem(old, new, shared))


def candidates(old, new, shared=""):
    """What the interpreter alone objects to, with no compiler to filter it."""
    fuzzer = Fuzzer(problem(old, new, shared))
    found = list(fuzzer.search(AfterRuns(fuzzer, 250)))
    assert fuzzer.clean_runs
    return found


def mend(old, new, shared=""):
    question = problem(old, new, shared)
    fuzzer = Fuzzer(question)
    assert not list(fuzzer.search(AfterRuns(fuzzer, 200)))
    case = fuzzer.mended(AfterRuns(fuzzer, 200))
    return case and confirm(question, case, Effort(PATIENT))
