// old
int f(int rows, int columns) { return 0; }

// new
int f(int rows, int columns) {
    int left = columns;
    while (rows > 0 && columns > 0 && left >= 0) {
        if (left > 0) left--;
        else rows--, left = columns;
    }
    return 0;
}

// broken
int f(int rows, int columns) {
    int left = columns;
    while (rows > 0 && columns > 0 && left >= 0) {
        if (left > 0) left--;
        else left = columns;
    }
    return 0;
}
