struct tally {
    int seen, odd;
};

// old
void f(struct tally *t, unsigned n) {
    for (; n; n >>= 1) {
        t->seen++;
        t->odd ^= n & 1;
    }
}

// new
void f(struct tally *t, unsigned n) {
    while (n) {
        t->odd ^= n & 1;
        t->seen += 1;
        n /= 2;
    }
}

// broken
void f(struct tally *t, unsigned n) {
    while (n) {
        t->odd ^= n & 1;
        t->seen += 1;
        n /= 4;
    }
}
