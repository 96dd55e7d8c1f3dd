static int walk(int n, int even)
{
    if (n <= 0)
        return !even;
    return walk(n - 1, !even) + (even ? n : 1);
}

int f(int n) { return walk(n, 1); }
