#include <stddef.h>

size_t length(const char *s) {
    size_t i = 0;
    /* Up to the terminator. */
    while (s[i]) i++;
    return i;
}

int parse(const char *s) { return *s >= '0' && *s <= '9' ? *s - '0' : -1; }

int average(int total, int count) { return count > 0 ? total / count : 0; }
