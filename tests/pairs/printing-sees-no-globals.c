int puts(const char *);
int count;

// old
void f(void) {
    count = 1;
    puts("ready");
}

// new
void f(void) {
    puts("ready");
    count = 1;
}
