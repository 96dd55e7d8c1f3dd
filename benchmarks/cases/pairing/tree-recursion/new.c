unsigned f(int n)
{
    if (n <= 2)
        return 1;
    unsigned far = f(n - 3);
    return far + f(n - 1) + far;
}
