"""What only another compiler's order, or another thread, could tell apart is not proved alike."""

TYPES = "int a(void), b(void); void g(int, int, int), h(int, int, int, int, int); _Atomic int n;"
PURE = "static int p(int x) { return x & 7; }"
NEVER_ALIKE = {
    "three": ("int x = a(), y = b(); g(0 * x, y, 0 * a());", "g(0 * a(), b(), 0 * a());"),
    "nested": ("a(); b(); a();", "(void)((a() & b()) & a());"),
    "five": ("a(); a(); b(); a(); a(); h(0, 0, 0, 0, 0);", "h(0&a(), 0&a(), 0&b(), 0&a(), 0&a());"),
    "step": ("n++;", "n = n + 1;"),
    "update": ("n |= 2;", "n = n | 2;"),
}
ALIKE = {
    "kept": ("g(a(), b(), a() & 1);", "g(a(), b(), 1 & a());"),
    "kept_five": ("h(a(), a(), b(), a(), a());", "h(a(), a(), b(), a(), a() | 0);"),
    "pure": ("int x = p(v), y = p(v / 2); g(x, y, p(3));", "g(p(v), p(v / 2), p(3));"),
    "same_step": ("n++;", "n += 1;"),
}


def test_every_order_and_atomicity_count(repo):
    for side in (0, 1):
        bodies = (NEVER_ALIKE | ALIKE).items()
        functions = [f"void {name}(int v) {{ {texts[side]} }}" for name, texts in bodies]
        repo.commit({"a.c": "\n".join([TYPES, PURE, *functions, ""])})
    verdicts = repo.verdicts("HEAD", "--budget=60")
    assert {name for name in NEVER_ALIKE | ALIKE if verdicts[name] == "equivalent"} == set(ALIKE)
