// old
int f(unsigned i) {
    static const char t[] = {0, 1, 4, 9};
    return t[i & 3];
}

// new
int f(unsigned i) {
    i &= 3;
    return i * i;
}

// broken
int f(unsigned i) {
    static const char t[] = {0, 1, 4, 8};
    return t[i & 3];
}
