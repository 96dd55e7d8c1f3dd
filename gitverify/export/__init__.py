"""Graphs and problems for other tools and for readers: C programs, automata and drawings."""
