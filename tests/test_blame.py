"""Faults for which the input is to blame are no regressions, and their near twins still are."""

import pytest

DEVICE = """
struct device { unsigned size, used; };
int blocks(struct device *d) { return 4096 / d->size; }
int per_block(unsigned size) { return 4096 / size; }
"""


def verdict_on(repo, old, new, path="a.c", shared=DEVICE):
    repo.commit({path: f"{shared}{old}\n"})
    repo.commit({path: f"{shared}{new}\n"})
    (function,) = repo.report("HEAD", "--function=f")[-1]["functions"]
    return function


def test_a_new_call_is_shown_on_a_state_that_suits_the_callee(repo):
    function = verdict_on(
        repo,
        "int f(struct device *d) { return d->used; }",
        "int f(struct device *d) { return d->used + blocks(d); }",
    )
    assert function["verdict"] == "changed"
    assert function["witness"]["inputs"]["d->size"] != "0"


def test_a_fault_that_is_the_only_difference_is_still_reported(repo):
    function = verdict_on(
        repo,
        "int f(struct device *d) { return d->used; }",
        "int f(struct device *d) { blocks(d); return d->used; }",
    )
    assert function["verdict"] == "changed"
    assert "divides by zero" in function["reason"]
    assert "the fault is in blocks, which is unchanged" in function["remarks"][0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("d->size ? blocks(d) : 0", "blocks(d)"),
        ("d->used", "d->used + per_block(d->size)"),
        ("d->used", "d->used + 4096 / d->size"),
    ],
    ids=["old read the value", "the edit passes it", "the edit uses it"],
)
def test_a_value_that_either_version_of_the_edit_saw_makes_a_regression(repo, old, new):
    versions = (f"int f(struct device *d) {{ return {value}; }}" for value in (old, new))
    assert verdict_on(repo, *versions)["verdict"] == "regression"


@pytest.mark.parametrize(
    ("path", "fault", "verdict"),
    [
        ("src/a.c", "*p = 1;", "regression"),
        ("tests/a.c", "*p = 1;", "changed"),
        ("tests/a.c", "free(p);", "regression"),
    ],
)
def test_a_test_need_not_survive_a_failed_allocation(repo, path, fault, verdict):
    old, new = (
        f"void f(void) {{ int *p = malloc(4); {use} free(p); }}"
        for use in ("if (p) *p = 1;", fault)
    )
    assert verdict_on(repo, old, new, path, "#include <stdlib.h>\n")["verdict"] == verdict


def test_a_new_walk_is_not_sent_round_a_cycle(repo):
    function = verdict_on(
        repo,
        "int f(struct node *n) { return n->length; }",
        "int f(struct node *n) { while (n->next) n = n->next; return n->length; }",
        shared="struct node { int length; struct node *next; };",
    )
    assert function["verdict"] == "changed"


@pytest.mark.parametrize(("before", "verdict"), [("", "changed"), ("notify(c);", "regression")])
def test_only_a_call_that_old_made_too_may_clear_a_pointer(repo, before, verdict):
    function = verdict_on(
        repo,
        f"int f(struct c *c) {{ {before} return c->p ? *c->p : 0; }}",
        "int f(struct c *c) { if (!c->p) { notify(c); return 0; } notify(c); return *c->p; }",
        shared="struct c { int *p; }; void notify(struct c *);",
    )
    assert function["verdict"] == verdict
