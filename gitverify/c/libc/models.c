// The functions of libc that are modelled in C, in the C locale.
//
// This file is not preprocessed. A blank line separates two functions and may not occur inside
// one. size_t and wchar_t are known, and so is every other model. Each function touches only the
// bytes that the standard says it needs.

size_t strlen(const char *s) {
    size_t n = 0;
    while (s[n]) n++;
    return n;
}

size_t strnlen(const char *s, size_t limit) {
    size_t n = 0;
    while (n < limit && s[n]) n++;
    return n;
}

int strcmp(const char *a, const char *b) {
    for (size_t i = 0;; i++) {
        unsigned char x = a[i], y = b[i];
        if (x != y || !x) return __builtin_difference(x, y);
    }
}

int strncmp(const char *a, const char *b, size_t n) {
    for (size_t i = 0; i < n; i++) {
        unsigned char x = a[i], y = b[i];
        if (x != y || !x) return __builtin_difference(x, y);
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) {
    for (size_t i = 0;; i++) {
        unsigned char x = tolower((unsigned char)a[i]), y = tolower((unsigned char)b[i]);
        if (x != y || !x) return __builtin_difference(x, y);
    }
}

int strncasecmp(const char *a, const char *b, size_t n) {
    for (size_t i = 0; i < n; i++) {
        unsigned char x = tolower((unsigned char)a[i]), y = tolower((unsigned char)b[i]);
        if (x != y || !x) return __builtin_difference(x, y);
    }
    return 0;
}

int memcmp(const void *a, const void *b, size_t n) {
    for (size_t i = 0; i < n; i++) {
        unsigned char x = ((const unsigned char *)a)[i], y = ((const unsigned char *)b)[i];
        if (x != y) return __builtin_difference(x, y);
    }
    return 0;
}

int bcmp(const void *a, const void *b, size_t n) {
    return memcmp(a, b, n);
}

void *memchr(const void *s, int c, size_t n) {
    for (size_t i = 0; i < n; i++)
        if (((const unsigned char *)s)[i] == (unsigned char)c) return (char *)s + i;
    return 0;
}

void *memrchr(const void *s, int c, size_t n) {
    while (n--)
        if (((const unsigned char *)s)[n] == (unsigned char)c) return (char *)s + n;
    return 0;
}

void *memmem(const void *s, size_t n, const void *part, size_t length) {
    for (size_t i = 0; length <= n && i <= n - length; i++)
        if (!memcmp((const char *)s + i, part, length)) return (char *)s + i;
    return 0;
}

void *memccpy(void *to, const void *from, int c, size_t n) {
    for (size_t i = 0; i < n; i++)
        if ((((char *)to)[i] = ((const char *)from)[i]) == (char)c) return (char *)to + i + 1;
    return 0;
}

char *strchr(const char *s, int c) {
    for (size_t i = 0;; i++) {
        char here = s[i];
        if (here == (char)c) return (char *)s + i;
        if (!here) return 0;
    }
}

char *strchrnul(const char *s, int c) {
    for (size_t i = 0;; i++) {
        char here = s[i];
        if (here == (char)c || !here) return (char *)s + i;
    }
}

char *strrchr(const char *s, int c) {
    char *found = 0;
    for (size_t i = 0;; i++) {
        char here = s[i];
        if (here == (char)c) found = (char *)s + i;
        if (!here) return found;
    }
}

char *strstr(const char *s, const char *part) {
    for (size_t i = 0;; i++) {
        size_t n = 0;
        while (part[n] && s[i + n] == part[n]) n++;
        if (!part[n]) return (char *)s + i;
        if (!s[i]) return 0;
    }
}

size_t strspn(const char *s, const char *accepted) {
    size_t n = 0;
    while (s[n] && strchr(accepted, s[n])) n++;
    return n;
}

size_t strcspn(const char *s, const char *rejected) {
    size_t n = 0;
    while (s[n] && !strchr(rejected, s[n])) n++;
    return n;
}

char *strpbrk(const char *s, const char *wanted) {
    s += strcspn(s, wanted);
    return *s ? (char *)s : 0;
}

char *strcpy(char *to, const char *from) {
    return memcpy(to, from, strlen(from) + 1);
}

char *stpcpy(char *to, const char *from) {
    size_t n = strlen(from);
    memcpy(to, from, n + 1);
    return to + n;
}

char *stpncpy(char *to, const char *from, size_t size) {
    size_t n = strnlen(from, size);
    memcpy(to, from, n);
    memset(to + n, 0, size - n);
    return to + n;
}

char *strncpy(char *to, const char *from, size_t size) {
    stpncpy(to, from, size);
    return to;
}

char *strcat(char *to, const char *from) {
    strcpy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t limit) {
    char *end = to + strlen(to);
    size_t n = strnlen(from, limit);
    memcpy(end, from, n);
    end[n] = 0;
    return to;
}

char *strdup(const char *s) {
    size_t size = strlen(s) + 1;
    char *copy = malloc(size);
    if (copy) memcpy(copy, s, size);
    return copy;
}

char *strndup(const char *s, size_t limit) {
    size_t n = strnlen(s, limit);
    char *copy = malloc(n + 1);
    if (copy) {
        memcpy(copy, s, n);
        copy[n] = 0;
    }
    return copy;
}

char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token) {
        char *end = token + strcspn(token, separators);
        *rest = *end ? end + 1 : 0;
        if (*end) *end = 0;
    }
    return token;
}

size_t wcslen(const wchar_t *s) {
    size_t n = 0;
    while (s[n]) n++;
    return n;
}

int wcscmp(const wchar_t *a, const wchar_t *b) {
    for (size_t i = 0;; i++) {
        wchar_t x = a[i], y = b[i];
        if (x != y || !x) return (x > y) - (x < y);
    }
}

wchar_t *wcscpy(wchar_t *to, const wchar_t *from) {
    return memcpy(to, from, (wcslen(from) + 1) * sizeof *from);
}

// The number at the start of a string, saturated at `most`, or at `least` if it is negative.
unsigned long long __number(const char *s, char **end, int base, unsigned long long most,
                            unsigned long long least) {
    const char *p = s;
    if (base < 0 || base == 1 || base > 36) return *__errno_location() = 22, 0;
    while (*p == ' ' || (unsigned)*p - 9 < 5) p++;
    int minus = *p == '-', over = 0;
    if (minus || *p == '+') p++;
    if (*p == '0' && (base == 0 || base == 16) && (p[1] | 32) == 'x') {
        s = p + 1;
        p += 2;
        base = 16;
    } else if (!base) {
        base = *p == '0' ? 8 : 10;
    }
    unsigned long long n = 0, limit = minus && least ? least : most;
    for (;; s = ++p) {
        unsigned digit = (unsigned)*p - '0', letter = (unsigned)(*p | 32) - 'a';
        if (digit > 9) digit = letter < 26 ? letter + 10 : 36;
        if (digit >= base) break;
        over |= __builtin_mul_overflow(n, base, &n);
        over |= __builtin_add_overflow(n, digit, &n);
    }
    if (end) *end = (char *)s;
    if (over || n > limit) {
        *__errno_location() = 34;
        return minus && least ? -least : most;
    }
    return minus ? -n : n;
}

long strtol(const char *s, char **end, int base) {
    return __number(s, end, base, -1UL / 2, -1UL / 2 + 1);
}

long long strtoll(const char *s, char **end, int base) {
    return __number(s, end, base, -1ULL / 2, -1ULL / 2 + 1);
}

unsigned long strtoul(const char *s, char **end, int base) {
    return __number(s, end, base, -1UL, 0);
}

unsigned long long strtoull(const char *s, char **end, int base) {
    return __number(s, end, base, -1ULL, 0);
}

int atoi(const char *s) {
    return strtol(s, 0, 10);
}

long atol(const char *s) {
    return strtol(s, 0, 10);
}

long long atoll(const char *s) {
    return strtoll(s, 0, 10);
}

int iswdigit(unsigned c) {
    return c - '0' < 10;
}

unsigned gnu_dev_major(unsigned long long device) {
    return (device >> 8 & 0xfff) | (device >> 32 & 0xfffff000);
}

unsigned gnu_dev_minor(unsigned long long device) {
    return (device & 0xff) | (device >> 12 & 0xffffff00);
}

unsigned long long gnu_dev_makedev(unsigned major, unsigned minor) {
    return (major & 0xfffULL) << 8 | (major & 0xfffff000ULL) << 32 | (minor & 0xff)
           | (minor & 0xffffff00ULL) << 12;
}
