struct tariff { int base, threshold, surcharge; };

int is_valid(const struct tariff *t) { return t->base >= 0 && t->surcharge >= 0; }

long fee(const struct tariff *t, int weight) {
    return weight > t->threshold ? (long)t->base + t->surcharge : t->base;
}
