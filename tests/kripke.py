"""Random programs with few states, as C and as explicit graphs, and CTL by plain fixpoints."""

from itertools import count

NAMES = "xyz"
HEAD = "int pick(void); void __VERIFIER_assume(int);\nint x, y = 1;\nint main(void) { int z = 0;\n"
END = 0
OTHERS = ["AX", "EX", "AU", "EU", "AW", "EW", "!", "&&", "||"]


class Sample:
    """`steps[node](state)` lists the pairs of node and state that may follow."""

    def __init__(self, random):
        self.random, self.steps = random, {END: lambda state: [(END, state)]}
        self.numbers = count(1)
        text, first = self.block(2, self.node(lambda state: [(END, state)]), None)
        self.source = f"{HEAD}{text} return 0; }}\n"
        start = self.node(lambda state: [(first, state)]), (0, 1, 0)
        self.start, self.graph = start, {}
        pending = [start]
        for point in pending:
            if point not in self.graph:
                self.graph[point] = self.steps[point[0]](point[1])
                pending += self.graph[point]
        self.live = self.greatest(lambda kept, p: any(q in kept for q in self.graph[p]))

    def node(self, step):
        self.steps[number := next(self.numbers)] = step
        return number

    def test(self, names=3):
        a, b, n = (
            self.random.randrange(names),
            self.random.randrange(names),
            self.random.randrange(3),
        )
        return self.random.choice(
            [
                (f"{NAMES[a]} == {n}", lambda s: s[a] == n),
                (f"{NAMES[a]} != {n}", lambda s: s[a] != n),
                (f"{NAMES[a]} <= {NAMES[b]}", lambda s: s[a] <= s[b]),
                (f"{NAMES[a]} > 0", lambda s: s[a] > 0),
            ]
        )

    def branch(self):
        text, holds = self.test()
        return self.random.choice(
            [
                (text, lambda s: [holds(s)]),
                ("pick()", lambda s: [True, False]),
                (f"{text} && pick() > 7", lambda s: [holds(s), False]),
            ]
        )

    def block(self, depth, after, leave):
        texts = []
        for _ in range(self.random.randint(1, 2 + depth)):
            text, after = self.statement(depth, after, leave)
            texts.insert(0, text)
        return "\n".join(texts), after

    def statement(self, depth, after, leave):
        kind = self.random.random()
        if depth and kind < 0.45:
            text, outcomes = self.branch()
            own = self.node(None)
            if kind < 0.2:
                (body, yes), no = self.block(depth - 1, own, after), after
                text = f"while ({text}) {{ {body} }}"
            else:
                (one, yes), (other, no) = (self.block(depth - 1, after, leave) for _ in "12")
                text = f"if ({text}) {{ {one} }} else {{ {other} }}"
            self.steps[own] = lambda s: [(yes if taken else no, s) for taken in outcomes(s)]
            return text, own
        if kind > 0.95 and leave is not None:
            return "break;", self.node(lambda s: [(leave, s)])
        if 0.87 < kind <= 0.95:
            text, holds = self.test()
            return f"__VERIFIER_assume({text});", self.node(lambda s: [(after, s)] * holds(s))
        return self.assignment(after)

    def assignment(self, after):
        a, b, n = (self.random.randrange(3) for _ in range(3))

        def put(state, value, places=(a,)):
            return tuple(value if index in places else old for index, old in enumerate(state))

        text, results = self.random.choice(
            [
                (f"{NAMES[a]} = {n};", lambda s: [put(s, n)]),
                (f"{NAMES[a]} = {NAMES[b]};", lambda s: [put(s, s[b])]),
                (f"{NAMES[a]} = ({NAMES[b]} + 1) % 3;", lambda s: [put(s, (s[b] + 1) % 3)]),
                (f"{NAMES[a]} = pick() == 40;", lambda s: [put(s, 0), put(s, 1)]),
                (f"x = y = {n};", lambda s: [put(s, n, (0, 1))]),
            ]
        )
        return text, self.node(lambda s: [(after, each) for each in results(s)])

    def greatest(self, keeps):
        kept = set(self.graph)
        while (fewer := {point for point in kept if keeps(kept, point)}) != kept:
            kept = fewer
        return kept

    def formula(self, depth):
        """Its text, and the points at which it holds."""
        every = set(self.graph)
        if not depth:
            text, holds = self.test(names=2)
            return text, {point for point in every if holds(point[1])}
        (p, first), (q, second) = (self.formula(self.random.randrange(depth)) for _ in "12")
        name = self.random.choice(["AF", "AG", "EF", "EG"] * 2 + OTHERS)
        if name in ("&&", "||"):
            return f"({p}) {name} ({q})", first & second if name == "&&" else first | second
        if name == "!":
            return f"!({p})", every - first
        quantify = all if name[0] == "A" else any

        def steps_into(points, point):
            return quantify(each in points for each in self.graph[point] if each in self.live)

        text = f"{name}({p}, {q})" if name[1] in "UW" else f"{name}({p})"
        stays, goal = {"F": (every, first), "G": (first, set())}.get(name[1], (first, second))

        def unfolds(points, point):
            if point not in self.live or name[1] == "X":
                return steps_into(first, point)
            return point in goal or (point in stays and steps_into(points, point))

        if name[1] in "GW":
            return text, self.greatest(unfolds)
        return text, every - self.greatest(lambda lost, point: not unfolds(every - lost, point))
