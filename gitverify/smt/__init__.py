"""The one door to solvers: terms are read as SMT-LIB, and queries are budgeted."""
