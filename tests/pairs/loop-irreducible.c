void a(void), b(void);

// old
void f(int n, int late) {
    if (late) goto second;
    while (n > 0) {
        a();
    second:
        b();
        n /= 2;
    }
}

// new
void f(int n, int late) {
    if (late != 0) goto second;
    while (!(n <= 0)) {
        a();
    second:
        b();
        n = n / 2;
    }
}

// broken
void f(int n, int late) {
    if (late) goto second;
    while (n > 1) {
        a();
    second:
        b();
        n /= 2;
    }
}
