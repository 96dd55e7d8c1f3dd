"""From a declaration's tokens to typed graphs: C's rules become explicit here, once.

C's grammar is mutually recursive: a type holds expressions, and an expression holds statements.
Every way back leads through `Context.evaluate` or `Context.discard`, which `expressions` defines.
"""
