"""C itself: tokens, declarations, and their lowering to graphs. The only user of pycparser."""
