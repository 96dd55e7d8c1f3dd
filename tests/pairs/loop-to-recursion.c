struct node {
    struct node *next;
    int key;
};

// old
struct node *f(struct node *p, int key) {
    while (p && p->key != key) p = p->next;
    return p;
}

// new
struct node *f(struct node *p, int key) {
    return !p || p->key == key ? p : f(p->next, key);
}

// broken
struct node *f(struct node *p, int key) {
    return !p || p->key >= key ? p : f(p->next, key);
}
