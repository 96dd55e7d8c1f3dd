struct pair {
    long a, b;
};

// old
void f(char *to, const char *from, struct pair *p, struct pair *q) {
    memmove(to, from, 9);
    *p = *q;
}

// new
void f(char *to, const char *from, struct pair *p, struct pair *q) {
    char held[9];
    memcpy(held, from, 9);
    memcpy(to, held, 9);
    memcpy(p, q, sizeof *p);
}

// unprovable
void f(char *to, const char *from, struct pair *p, struct pair *q) {
    memcpy(to, from, 9);
    *p = *q;
}
