// old
int f(int *a, int *b) {
    *a = 1;
    *b = 2;
    return *a;
}

// new
int f(int *a, int *b) {
    a[0] = 1;
    b[0] = 2;
    return a == b ? 2 : *a;
}

// broken
int f(int *a, int *b) {
    *a = 1;
    *b = 2;
    return 1;
}
