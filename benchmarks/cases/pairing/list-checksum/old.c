struct item { struct item *next; unsigned key; };

unsigned f(const struct item *item) { return item ? item->key ^ f(item->next) : 0; }
