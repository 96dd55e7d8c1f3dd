// old
int f(int x) {
    int *p = malloc(sizeof *p);
    if (!p) return -1;
    *p = x;
    x = *p & 7;
    free(p);
    return x;
}

// new
int f(int x) {
    int *p = malloc(4);
    int r = -1;
    if (p) {
        *p = x;
        r = x & 7;
    }
    free(p);
    return r;
}

// broken
int f(int x) {
    int *p = malloc(sizeof *p);
    if (!p) return -1;
    *p = x;
    return x & 7;
}
