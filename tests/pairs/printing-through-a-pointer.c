int printf(const char *, ...);

// old
int f(const char *format, int *count) {
    int before = *count;
    printf(format, "text", count);
    return before;
}

// unprovable
int f(const char *format, int *count) {
    printf(format, "text", count);
    return *count;
}
