// old
int f(volatile int *port) {
    int a = *port, b = *port;
    return a & b & 0;
}

// new
int f(volatile int *port) {
    (void)*port;
    (void)*port;
    return 0;
}

// broken
int f(volatile int *port) {
    (void)*port;
    return 0;
}
