int f(int n, int x)
{
    int total = 0;
    for (; n > 0; n--)
        total += x;
    return total;
}
