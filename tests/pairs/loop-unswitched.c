void up(int), down(int);

// old
void f(int n, int rising) {
    for (int i = 0; i < n; i++)
        if (rising)
            up(i);
        else
            down(i);
}

// new
void f(int n, int rising) {
    if (!rising)
        for (int i = 0; i < n; i++) down(i);
    else
        for (int i = 0; i < n; i++) up(i);
}

// broken
void f(int n, int rising) {
    if (rising < 1)
        for (int i = 0; i < n; i++) down(i);
    else
        for (int i = 0; i < n; i++) up(i);
}
