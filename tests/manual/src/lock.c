int held, __VERIFIER_nondet_int(void);
int main(void) {
    int n;
    held = 0;
    while (__VERIFIER_nondet_int()) {
        held = 1; n = __VERIFIER_nondet_int();
        while (n > 0) n--;
        held = 0;
    }
}
