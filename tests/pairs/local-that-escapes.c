void fill(int *out);

// old
int f(void) {
    int x = 3;
    fill(&x);
    return x;
}

// new
int f(void) {
    int unused[4] = {0}, y;
    y = 3 + unused[1];
    fill(&y);
    return y;
}

// broken
int f(void) {
    int x = 4;
    fill(&x);
    return x;
}
