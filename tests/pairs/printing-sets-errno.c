#include <errno.h>
#include <stdio.h>

// old
int f(void) {
    int saved = errno;
    puts("failed");
    return saved;
}

// new
int f(void) {
    const int error = errno;
    (void)puts("failed");
    return error;
}

// unprovable
int f(void) {
    puts("failed");
    return errno;
}
