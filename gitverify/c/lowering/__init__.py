"""From a declaration's tokens to typed graphs: C's rules become explicit here, once.

C's grammar is mutually recursive (a type holds expressions, an expression holds statements), so
these modules import each other as modules and call across only at run time.
"""
