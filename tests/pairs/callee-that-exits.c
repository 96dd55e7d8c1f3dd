void complain(void);
void die(void) {
    complain();
    exit(1);
}

// old
int f(int *p) {
    if (!p) die();
    return *p;
}

// new
int f(int *p) {
    if (p) return *p;
    die();
    return *p;
}

// broken
int f(int *p) {
    int x = *p;
    if (!p) die();
    return x;
}
