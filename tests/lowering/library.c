// Each function named `check_...` must give what the host's libc gives.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

#define MIX(h, x) ((h) = (h) * 1000003u + (unsigned long)(x))
#define SIGN(x) (order = (x), (order > 0) - (order < 0))
#define AT(x) (found = (x), found ? found - text : -1)

long check_ctype(int a, int b) {
    int (*const tests[])(int) = {isupper, islower, isalpha, isdigit, isxdigit, isspace, isprint,
        isgraph, isblank, iscntrl, ispunct, isalnum, isascii, tolower, toupper};
    unsigned long h = 0;
    for (int c = -128 + (a & 7); c < 256; c += 8)
        for (int i = 0; i < 15; i++) MIX(h, tests[i](c));
    return h + isalpha(b & 127);
}

long check_searches(int a, int b) {
    char text[] = "one, two; One\xff", part[] = {a, b, 0}, *found; int order; unsigned long h = 0;
    size_t n = b & 7;
    MIX(h, strlen(part)); MIX(h, strnlen(text, n)); MIX(h, SIGN(strcmp(text, part)));
    MIX(h, SIGN(strncmp(text, "one!", n))); MIX(h, SIGN(strcasecmp(text + 10, text)));
    MIX(h, SIGN(strncasecmp(text + 10, text, n))); MIX(h, SIGN(memcmp(text + 13, part, 2)));
    MIX(h, AT(strchr(text, a))); MIX(h, AT(strrchr(text, 'e'))); MIX(h, AT(strchrnul(text, a)));
    MIX(h, AT(memchr(text, ',', n))); MIX(h, AT(memrchr(text, 'o', 8 + n)));
    MIX(h, AT(strstr(text, part))); MIX(h, AT(strstr(text, "ne\xff"))); MIX(h, !bcmp(text, "on", 2));
    MIX(h, AT(memmem(text, 9, "two", n & 3))); MIX(h, AT(strpbrk(text, part)));
    MIX(h, strspn(text, "eno")); MIX(h, strcspn(text, part)); MIX(h, wcslen(L"wide"));
    MIX(h, SIGN(wcscmp(L"ab", L"ac")));
    return h;
}

long check_copies(int a, int b) {
    char text[40], *found, *rest = text; wchar_t wide[3]; unsigned long h = 0; size_t n = a & 7;
    memset(text, b | 1, sizeof text);
    strcpy(text, "a,b"); strcat(text, ",cd"); strncat(text, "efghi", n);
    strncpy(text + 14, "xyz", n); memmove(text + 1, text, 3); bzero(text + 38, 2);
    MIX(h, AT(stpcpy(text + 22, "q"))); MIX(h, AT(mempcpy(text + 25, "rs", 2)));
    MIX(h, AT(memccpy(text + 28, "tuvwxyz", 'v', n))); MIX(h, wcscpy(wide, L"ab")[1]);
    while (rest) MIX(h, AT(strsep(&rest, ",")));
    for (int i = 0; i < 40; i++) MIX(h, text[i]);
    return h;
}

long check_heap(int a, int b) {
    void *(*allocate)(size_t) = malloc; void (*release)(void *) = free;
    int *numbers = calloc(2, sizeof *numbers); char *copy = strndup("abcd", a & 7);
    char *whole = strdup(copy);
    numbers[1] = b;
    numbers = realloc(numbers, 3 * sizeof *numbers);
    long r = (long)numbers[0] + numbers[1] + strlen(whole) + !calloc(-1ul - (a & 1), 4);
    release(allocate(1)); free(numbers); free(copy); free(whole);
    errno = 3;
    return r + errno + htons(a) + ntohl(b) + labs(a) + abs(b / 2);
}

long check_maths(int a, int b) {
    double x = a / (double)b, whole; float y = b; int power; unsigned long h = 0;
    MIX(h, isnan(x)); MIX(h, isinf(x)); MIX(h, isfinite(x)); MIX(h, isnormal(x));
    MIX(h, fpclassify(x)); MIX(h, signbit(-y)); MIX(h, isless(x, y)); MIX(h, isunordered(x, y));
    MIX(h, signbit(-1.0 * a)); MIX(h, x < HUGE_VAL); MIX(h, x != NAN); MIX(h, islessgreater(x, INFINITY));
    MIX(h, (long)(1000 * frexp(a, &power))); MIX(h, power); MIX(h, (long)ldexp(b, 3));
    MIX(h, (long)(100 * modf(a / 7.0, &whole))); MIX(h, (long)whole); MIX(h, lround(a / 2.0));
    MIX(h, (long)(1e9 * sin(a))); MIX(h, (long)sqrtf(fabsf(y))); MIX(h, (long)fmax(a, b));
    return h;
}

long check_numbers(int a, int b) {
    static const char *const texts[] = {"", " \t-12x", "+", "0x", "0x1fg", "-0X", "0779", "zZ", "- 1",
        "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
        "18446744073709551615", "18446744073709551616", "-18446744073709551616", "4294967297"};
    int base = (int[]){0, 10, 16, 36}[(a ^ b) & 3];
    unsigned long h = 0;
    for (unsigned i = 0; i < sizeof texts / sizeof *texts; i++) {
        char *end;
        errno = 0;
        MIX(h, strtol(texts[i], &end, base)); MIX(h, end - texts[i]); MIX(h, errno);
        errno = 0;
        MIX(h, strtoull(texts[i], 0, base)); MIX(h, errno); MIX(h, atoi(texts[i]));
    }
    return h;
}
