void f(short *cells, int n)
{
    for (; n > 0; n--)
        *cells++ = 5;
}
