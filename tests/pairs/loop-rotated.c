// old
unsigned f(const unsigned char *p, size_t n) {
    unsigned h = 7;
    while (n) {
        h = h * 33 ^ *p++;
        n--;
    }
    return h;
}

// new
unsigned f(const unsigned char *p, size_t n) {
    unsigned h = 7;
    if (n) do
            h = h * 33 ^ *p++;
        while (--n);
    return h;
}

// broken
unsigned f(const unsigned char *p, size_t n) {
    unsigned h = 7;
    do h = h * 33 ^ *p++;
    while (--n);
    return h;
}
