// old
int f(int *restrict a, int *restrict b) {
    *a = 1;
    *b = 2;
    return *a;
}

// new
int f(int *restrict a, int *restrict b) {
    *b = 2;
    return *a = 1;
}

// broken
int f(int *restrict a, int *restrict b) {
    *b = 2;
    return 1;
}
