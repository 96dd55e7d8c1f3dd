struct item { struct item *next; unsigned key; };

unsigned f(const struct item *item)
{
    unsigned sum = 0;
    for (; item; item = item->next)
        sum ^= item->key;
    return sum;
}
