struct bid { int price; };

int compare_bids(const void *left, const void *right) {
    const struct bid *a = left, *b = right;
    return (a->price > b->price) - (a->price < b->price);
}
