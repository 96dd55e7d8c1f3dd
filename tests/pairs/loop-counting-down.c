void tick(void);

// old
void f(int n) {
    for (int i = 0; i < n; i++) tick();
}

// new
void f(int n) {
    for (; n > 0; n--) tick();
}

// broken
void f(int n) {
    while (n-- > 0) tick();
}
