// old
unsigned f(unsigned x) {
    unsigned bit = 1;
    while (!(x & bit)) bit <<= 1;
    return bit;
}

// new
unsigned f(unsigned x) { return x & -x; }

// broken
unsigned f(unsigned x) { return x & -x & 0x7fffffff; }
