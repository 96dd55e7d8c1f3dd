// old
int f(unsigned i) {
    int t[2] = {5, 6};
    return t[i & 1] * 0;
}

// new
int f(unsigned i) {
    int t[2];
    t[1] = 6;
    t[0] = 5;
    return t[i & 1] & 0;
}

// broken
int f(unsigned i) {
    int t[2];
    t[0] = 5;
    return t[i & 1] & 0;
}
