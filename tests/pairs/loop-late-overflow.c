// old
int f(int n) {
    int x = 0;
    for (int i = 0; i < n; i++) x = i;
    return x;
}

// new
int f(int n) {
    int x = 0;
    for (int i = 0; i < n; i++) x = i + 1 - 1;
    return x;
}

// broken
int f(int n) {
    int x = 0;
    for (int i = 0; i < n; i++) x = i + 2147483640 - 2147483640;
    return x;
}
