// old
unsigned f(unsigned n) { return n & 1; }

// new
unsigned f(unsigned n) {
    unsigned m = n;
    while (m > 1) m -= 2;
    return n & 1;
}

// broken
unsigned f(unsigned n) {
    unsigned m = n;
    while (m != 4) m |= 4;
    return n & 1;
}
