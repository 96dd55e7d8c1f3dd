static const struct { int count, items[]; } table = {2, {5, 6}};

// old
int f(int last) { return last ? table.items[1] : 0; }

// new
int f(int last) { return last ? 6 : 0; }

// unprovable
int f(int last) { return last ? 7 : 0; }
