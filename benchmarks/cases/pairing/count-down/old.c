int f(int n, int x)
{
    int total = 0;
    for (int i = 0; i < n; i++)
        total += x;
    return total;
}
