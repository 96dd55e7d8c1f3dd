#include <assert.h>
int __VERIFIER_nondet_int(void);

int main(void) {
    int level = __VERIFIER_nondet_int();
    if (level > 9) level = 9;
    assert(level < 10);
    return 0;
}
