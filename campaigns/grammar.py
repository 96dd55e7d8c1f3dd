"""The pieces of generated C, each with rewrites that keep its behaviour and others that may not.

In a template `$e0` is an expression, `$s0` a statement, `$l0` an lvalue, `$v0` a local scalar,
`$t0` a type and `$k0` a constant; a placeholder that recurs is the same text. `#` is a new number.
Expressions have no side effects, so the order of evaluation never matters.
"""

from __future__ import annotations

from typing import NamedTuple


class Form(NamedTuple):
    text: str
    same: tuple[str, ...] = ()
    other: tuple[str, ...] = ()


def _form(line: str) -> Form:
    """`text`, then each safe rewrite after ` =:= ` and each doubtful one after ` =?= `."""
    safe, *other = line.split(" =?= ")
    text, *same = safe.split(" =:= ")
    return Form(text, tuple(same), tuple(other))


def _forms(*lines: str) -> list[Form]:
    return list(map(_form, lines))


def _choices(*texts: str) -> list[Form]:
    return [Form(text, other=tuple(t for t in texts if t != text)) for text in texts]


INTEGERS = (
    *("_Bool", "char", "signed char", "unsigned char", "short", "unsigned short"),
    *("int", "unsigned", "long", "unsigned long"),
)
TYPES = _choices(*INTEGERS, "unsigned", "unsigned", "int")
CONSTANTS = _choices(
    *("0", "1", "1", "2", "3", "4", "7", "8", "10", "31", "(-1)", "(-3)", "127", "255", "256"),
    *("1u", "5u", "65535", "0x7fffffff", "0x80000000", "3L", "1UL", "'a'", "4294967296"),
)
LOCALS = _choices("x", "y", "z")
PLACES = _forms(
    "q[$e0 & 7] =:= (*(q + (7 & $e0))) =?= q[$e0 & 3] =?= q[$e0 % 8 & 7] =?= v[$e0 & 3]",
    "(*q) =:= q[0] =?= q[1] =?= p->n",
    "v[$e0 & 3] =:= v[($e0 & 7) % 4] =?= v[$e0 & 7] =?= v[$e0 & 1]",
    "p->tail[$e0 & 1] =?= p->tail[!$e0]",
    "((unsigned char *)q)[$e0 & 7] =?= ((signed char *)q)[$e0 & 7]",
    "(*($e0 ? q : &v[1])) =:= (*(!$e0 ? v + 1 : q)) =?= (*($e0 ? q : v))",
) + _choices(
    *("p->n", "p->low", "p->mid", "p->high", "p->wide", "g", "own.n", "own.mid", "own.high"),
    *("u.whole", "u.halves[1]", "u.bytes[2]"),
)
LEAVES = _forms("$v0", "$v0", "$v0", "$k0", "$k0", "i", "a =?= (int)a", "b =?= c", "$l0", "$l0")
EXPRESSIONS = _forms(
    "($e0 + $e1) =:= ($e1 + $e0) =?= ($e0 - -$e1) =?= ($e0 | $e1) =?= ($e0 + $e1 + 1 - 1)",
    "($e0 - $e1) =?= (-($e1 - $e0)) =?= ($e0 + ~$e1 + 1)",
    "($e0 + $e1 + $e2) =:= ($e2 + ($e1 + $e0)) =?= ($e0 + ($e1 + $e2))",
    "($e0 * $e1) =:= ($e1 * $e0) =?= ($e0 & $e1)",
    "($e0 * 2) =:= ($e0 + $e0) =:= ($e0 << 1) =?= ($e0 * 2u) =?= ($e0 * 4 / 2)",
    "($e0 / 4) =:= ($e0 / 2 / 2) =?= ($e0 >> 2)",
    "($e0 % 8) =:= ($e0 - $e0 / 8 * 8) =?= ($e0 & 7)",
    "($e1 ? $e0 / $e1 : 0) =:= (!$e1 ? 0 : $e0 / $e1) =?= ($e0 / $e1)",
    "($e0 % ($e1 | 1)) =?= ($e0 % ($e1 | 2))",
    "($e0 & $e1) =:= ($e1 & $e0) =?= (~(~$e0 | ~$e1)) =?= ($e0 && $e1)",
    "($e0 | $e1) =:= (($e0 ^ $e1) | ($e0 & $e1)) =?= ($e0 ^ $e1)",
    "($e0 ^ $e1) =:= (($e0 | $e1) & ~($e0 & $e1)) =?= ($e0 != $e1)",
    "($e0 << ($e1 & 7)) =?= ($e0 * (1 << ($e1 & 7))) =?= ($e0 << ($e1 & 63))",
    "($e0 >> ($e1 & 15)) =?= ($e0 / (1 << ($e1 & 15))) =?= ($e0 >> $e1)",
    "($e0 < $e1) =:= ($e1 > $e0) =:= (!($e0 >= $e1)) =?= ($e0 <= $e1) =?= ($e0 - $e1 < 0)",
    "($e0 <= $e1) =:= ($e0 < $e1 || $e0 == $e1) =?= ($e0 < $e1 + 1) =?= ($e0 - 1 < $e1)",
    "($e0 == $e1) =:= (!($e0 ^ $e1)) =?= (!($e0 - $e1)) =?= ((char)$e0 == (char)$e1)",
    "($e0 >= 2 && $e0 <= 9) =:= ($e0 - 2UL < 8) =?= ($e0 - 2 < 8) =?= ((unsigned)$e0 - 2 < 8)",
    "($e0 && $e1) =:= (!(!$e0 || !$e1)) =:= ($e0 ? !!$e1 : 0) =?= ($e1 && $e0)",
    "($e0 || $e1) =:= ($e0 ? 1 : $e1 != 0) =?= (!!($e0 | $e1))",
    "($e0 ? $e1 : $e2) =:= (!$e0 ? $e2 : $e1) =?= ($e0 > 0 ? $e1 : $e2)",
    "(-$e0) =:= (0 - $e0) =?= (~$e0)",
    "(~$e0) =:= (-1 - $e0) =?= (-$e0 - 1)",
    "(($t0)$e0) =:= (($t0)($t0)$e0) =?= (+$e0)",
    "(($t0)$e0) =?= (($t0)(short)$e0)",
    "table[$e0 & 7] =:= (7 & $e0)[table] =?= table[$e0 & 6] =?= table[$e0 & 15]",
    "((int)((short)$e0 * 0.5)) =:= ((int)((short)$e0 / 2.0)) =?= ((short)$e0 >> 1)",
    "((float)$e0 < $e1) =:= ($e1 > (float)$e0) =?= ((double)$e0 < $e1)",
    "ones($e0) =:= __builtin_popcount((unsigned char)$e0) =?= __builtin_popcount($e0)",
    "depth($e0 & 3, $e1) =:= ((unsigned)$e1 + 3 * (unsigned)($e0 & 3)) =?= depth($e0 & 1, $e1)",
)
SIMPLE = _forms(
    "$v0 = $e0; =:= { __typeof__($v0) t# = $e0; $v0 = t#; } =?= ; =?= $v0 |= $e0;",
    "$v0 += $e0; =:= $v0 = $v0 + $e0; =?= $v0 += (__typeof__($v0))$e0;",
    "$l0 = $e0; =:= { long t# = $e0; $l0 = t#; } =?= ; =?= if ($e0) $l0 = $e0;",
    "$l0 ^= $e0; =:= $l0 = $e0 ^ $l0; =?= $l0 = $e0;",
    "$l0 -= $e0; =:= $l0 = $l0 - $e0; =?= $l0 += -$e0;",
    "$l0 >>= 1; =:= $l0 = $l0 >> 1; =?= $l0 /= 2;",
    "$l0++; =:= $l0 += 1; =?= $l0--;",
    "if ($e0) return $e1; =:= if (!$e0) {} else return $e1; =?= if ($e0) return (int)$e1;",
)
EFFECTS = _forms(
    "$v0 = notify($e0); =:= { int t# = notify($e0); $v0 = t#; } =?= $v0 = notify($e0) > 0;",
    "own = *p; =:= __builtin_memcpy(&own, p, sizeof own); =?= own.n = p->n;",
    "*p = own; =:= __builtin_memmove(p, &own, sizeof own); =?= __builtin_memcpy(p, &own, 8);",
    "swap(q, &v[$e0 & 3]); =:= swap(&v[$e0 & 3], q); =?= *q = v[$e0 & 3];",
    "swap(q, &p->n); =?= { *q ^= p->n; p->n ^= *q; *q ^= p->n; }",
    "__builtin_memset(q, 0, 12); =:= for (int i = 0; i < 3; i++) q[i] = 0; =?= q[0] = q[2] = 0;",
    "__builtin_memmove(q, p, 8); =?= for (int i = 0; i < 8; i++) ((char *)q)[i] = ((char *)p)[i];",
)
_BOUND = "{ int n# = $e0 & 7, i = 0; "
COMPOUND = _forms(
    "{ $s0 $s1 } =?= { $s1 $s0 } =?= { $s0 $s1 $s1 }",
    "if ($e0) { $s0 } else { $s1 } =:= if (!$e0) { $s1 } else { $s0 }"
    " =:= { if (!$e0) goto no#; $s0 goto end#; no#: $s1 end#:; }"
    " =?= { if ($e0) { $s0 } if (!$e0) { $s1 } }",
    "if ($e0 && $e1) { $s0 } =:= if ($e0) { if ($e1) { $s0 } } =?= if ($e0 & $e1) { $s0 }",
    "switch ($e0 & 3) { case 0: $s0 case 1: $s1 break; default: $s2 }"
    " =:= { int t# = $e0 & 3; if (t# > 1) { $s2 } else { if (!t#) { $s0 } $s1 } }"
    " =?= switch ($e0 & 3) { case 0: $s0 break; case 1: $s1 break; default: $s2 }",
    f"{_BOUND}for (; i < n#; i++) {{ $s0 }} }}"
    f" =:= {_BOUND}if (n#) do {{ $s0 }} while (++i != n#); }}"
    f" =:= {_BOUND}again#: if (i < n#) {{ $s0 i++; goto again#; }} }}"
    f" =:= {_BOUND}while (n#--) {{ $s0 i++; }} }}"
    f" =:= {_BOUND}if (n#) {{ $s0 for (i = 1; i < n#; i++) {{ $s0 }} }} }}"
    f" =?= {_BOUND}for (; i <= n#; i++) {{ $s0 }} }}"
    f" =?= {_BOUND}do {{ $s0 }} while (++i < n#); }}"
    f" =?= {_BOUND}for (i = n# - 1; i >= 0; i--) {{ $s0 }} }}"
    f" =?= {_BOUND}for (; i < n# && i < 6; i++) {{ $s0 }} }}",
    "for (int i = 0; i < (unsigned char)c; i++) { if ($e0) break; $s0 }"
    " =:= for (int i = 0; i != (c & 255) && !$e0; ++i) { $s0 }"
    " =?= for (int i = 0; i < (unsigned char)c; i++) { if ($e0) continue; $s0 }"
    " =?= for (int i = 0; i < (unsigned char)c; i++) { if ($e0 || i == 200) break; $s0 }",
    "for (int i = 0; i < 4; i++) { $s0 $s1 }"
    " =:= for (int i = 0; i < 4; i++) { $s0 $s1 i++; $s0 $s1 }"
    " =?= { for (int i = 0; i < 4; i++) { $s0 } for (int i = 0; i < 4; i++) { $s1 } }",
)

PRELUDE = """
struct s { int n; unsigned low : 3; int mid : 9; unsigned high : 20; long wide; int tail[2]; };
union u { unsigned whole; short halves[2]; signed char bytes[4]; };
static const short table[8] = {3, -1, 400, 0, 7};
int g;
int notify(int);
static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
static int ones(unsigned char bits) { int n = 0; for (; bits; bits &= bits - 1) n++; return n; }
static unsigned depth(int n, unsigned base) { return n ? depth(n - 1, base) + 3 : base; }
"""
SIGNATURE = "long NAME(long a, long b, long c, struct s *p, int *q)"
_SCALARS = "$t0 x = a; $t1 y = b; $t2 z = c; int i = 0;"
_OBJECTS = "int v[4] = {a, 1, b}; struct s own = {c, 1, a}; union u u = {b};"
_RESULT = "x + 3UL * y + 5UL * z"
_OWN = "7UL * v[0] + 9UL * v[1] + 11UL * v[3] + 13UL * own.n + 17UL * own.mid + u.whole"
SCALAR_BODY = Form(f"{{ {_SCALARS}\n$s0\n$s1\nreturn {_RESULT}; }}")
MEMORY_BODY = Form(f"{{ {_SCALARS} {_OBJECTS}\n$s0\n$s1\nreturn {_RESULT} + {_OWN}; }}")
CLOSED_BODY = Form(
    f"{{ {_SCALARS} {_OBJECTS} struct s m = {{b, c, b, a, c}}; int w[8] = {{c, a}}, g = b;"
    f" p = &m; q = w;\n$s0\n$s1\nreturn {_RESULT} + {_OWN} + g + 19UL * m.n + m.low"
    " + 23UL * m.mid + m.high + m.wide + m.tail[1] + 29UL * w[0] + 31UL * w[1] + w[2]; }"
)
"""Its result depends on `a`, `b` and `c` alone."""
