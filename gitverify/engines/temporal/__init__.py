"""Search for certificates of CTL formulas, by E-HSF's rules over ever finer sets of states."""
