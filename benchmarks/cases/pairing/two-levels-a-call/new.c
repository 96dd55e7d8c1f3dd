unsigned f(unsigned n)
{
    if (n < 2)
        return n ? 22 : 7;
    return 9 * f(n - 2) + 4 * n - 3;
}
