int f(int n, int step)
{
    int total = 0;
    for (; n > 0; n--)
        total += step > 0 ? n : 1;
    return total;
}
