// old
void f(int *p, int *out) {
    *out = *p;
    free(p);
}

// new
void f(int *p, int *out) {
    int x = *p;
    *out = x;
    free(p);
}

// broken
void f(int *p, int *out) {
    *out = *p;
    free(p);
    int late = *p;
    (void)late;
}
