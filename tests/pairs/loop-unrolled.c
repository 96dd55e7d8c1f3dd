// old
unsigned f(const unsigned char *a, size_t n) {
    unsigned x = 1;
    for (size_t i = 0; i < n; i++) x = x * 3 + a[i];
    return x;
}

// new
unsigned f(const unsigned char *a, size_t n) {
    unsigned x = 1;
    size_t i = 0;
    for (; n - i >= 2; i += 2) x = (x * 3 + a[i]) * 3 + a[i + 1];
    if (i < n) x = x * 3 + a[i];
    return x;
}

// broken
unsigned f(const unsigned char *a, size_t n) {
    unsigned x = 1;
    for (size_t i = 0; n - i >= 2; i += 2) x = (x * 3 + a[i]) * 3 + a[i + 1];
    return x;
}
