// old
int f(const short *a, int n) {
    int zeros = 0;
    for (int i = 0; i < n; i++) zeros += !a[i];
    return zeros;
}

// new
int f(const short *a, int n) {
    int zeros = 0;
    for (; n > 0; n--, a++)
        if (*a == 0) zeros++;
    return zeros;
}

// broken
int f(const short *a, int n) {
    int zeros = 0;
    for (; n > 0; n--, a++)
        if ((char)*a == 0) zeros++;
    return zeros;
}
