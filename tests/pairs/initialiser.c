// old
int level = 2;
int f(void) { return level; }

// new
int level = 1 + 1;
int f(void) { return level + 0; }

// broken
int level = 3;
int f(void) { return level; }
