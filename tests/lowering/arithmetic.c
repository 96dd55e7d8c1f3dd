// Each function named `check_...` must give what the compiler's own code gives.
#include <float.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIND(x) _Generic((x), int: 1, unsigned: 2, long: 3, unsigned long: 4, long long: 5, \
    unsigned long long: 6, float: 7, double: 8, char: 9, char *: 10, const char *: 11, default: 12)
#define MIX(h, x) ((h) = (h) * 1000003u + (unsigned long)(x))

long check_promotions(int a, int b) {
    unsigned char u = a; signed char s = b; unsigned short w = a; unsigned long h = 0;
    MIX(h, ~u); MIX(h, -u); MIX(h, u << 9); MIX(h, s >> 1); MIX(h, u - w); MIX(h, s < 1u);
    MIX(h, (long)a < 1u); MIX(h, (long long)a < 1ul); MIX(h, b ? s : 1u); MIX(h, +s == u);
    return h;
}

long check_compound_assignment(int a, int b) {
    unsigned char u = a; signed char s = b; short t = a; bool f = a; unsigned long h = 0;
    MIX(h, u += s); MIX(h, s -= 200); MIX(h, u /= -3); MIX(h, s >>= 2); MIX(h, t *= 0.5);
    MIX(h, u <<= 7); MIX(h, s %= 7u); MIX(h, f += 2); MIX(h, f ^= 1); MIX(h, t |= 0x18000);
    return h;
}

long check_steps(int a, int b) {
    signed char c = a; unsigned u = b; bool f = a & 1; double d = b; unsigned long h = 0;
    short v[3] = {a, b, 3}, *p = v;
    MIX(h, c++); MIX(h, c--); MIX(h, --c); MIX(h, u--); MIX(h, u++); MIX(h, f++); MIX(h, f--);
    MIX(h, f--); MIX(h, d++ > 0); MIX(h, *p++); MIX(h, (*p)++); MIX(h, *p--); MIX(h, *++p);
    return h + c + u + f;
}

long check_division(int a, int b) {
    unsigned long h = 0;
    MIX(h, a / 4); MIX(h, a % 4); MIX(h, a / -7); MIX(h, a % 8u);
    if (b) { MIX(h, (long)a / b); MIX(h, (long)a % b); MIX(h, a / (unsigned)b); }
    return h;
}

long check_shifts(int a, int b) {
    unsigned long h = 0;
    MIX(h, a << (b & 31)); MIX(h, a >> (b & 31L)); MIX(h, 1ul << (char)(b & 63));
    MIX(h, (unsigned)a >> (b & 31)); MIX(h, KIND(1 << 2ull));
    return h;
}

long check_literal_types(int a, int b) {
    unsigned long h = 0;
    MIX(h, KIND(2147483647)); MIX(h, KIND(2147483648)); MIX(h, KIND(0x80000000));
    MIX(h, KIND(0x100000000)); MIX(h, KIND(0xffffffffffffffff)); MIX(h, KIND(1ll + 1ul));
    MIX(h, KIND('a')); MIX(h, KIND(1.f)); MIX(h, KIND(0x1p3)); MIX(h, KIND(4294967296u));
    MIX(h, KIND(037777777777)); MIX(h, KIND("a")); MIX(h, KIND(a ? "a" : (const char *)0));
    MIX(h, KIND(sizeof a)); MIX(h, KIND((char)a)); MIX(h, KIND(a ? 1 : 2.f)); MIX(h, 0b101 + 0xfe);
    return h;
}

long check_characters(int a, int b) {
    unsigned long h = 0;
    const char text[] = "a\x41" "1\1011\n\\\"é\u00e9";
    MIX(h, '\xff'); MIX(h, '\0'); MIX(h, 'ab'); MIX(h, '\''); MIX(h, L'é'); MIX(h, u'\xffff');
    for (size_t i = 0; i < sizeof text; i++) MIX(h, text[i]);
    MIX(h, sizeof L"é" "x"); MIX(h, u"a😀"[2]); MIX(h, U"😀"[0]); MIX(h, 1["q\377"]);
    return h;
}

static unsigned long bits(double d) { return (union { double d; unsigned long u; }){d}.u; }

long check_floats(int a, int b) {
    float f = a; double d = b; unsigned long h = 0;
    MIX(h, bits(f / 3)); MIX(h, bits(f * 0.1f + d)); MIX(h, (long)(d / 3)); MIX(h, f == a);
    MIX(h, bits(-d)); MIX(h, bits(1 / d)); MIX(h, (bool)(d / 1e9)); MIX(h, d / d != d / d);
    MIX(h, bits(1.00000005960464477539062500001f)); MIX(h, bits(0x1.8p-1074)); MIX(h, bits(.5e1));
    MIX(h, bits(DBL_MAX)); MIX(h, bits(-DBL_EPSILON)); MIX(h, bits(DBL_MIN)); MIX(h, bits(FLT_MAX));
    MIX(h, bits(1e-45f)); MIX(h, bits((float)(unsigned long)a)); MIX(h, bits(1e999));
    return h;
}

enum colour { RED, GREEN = 5, BLUE };
enum sign { MINUS = -1, PLUS = MINUS + 2 };
enum __attribute__((packed)) small { TINY = 200 };
enum wide { HUGE_ONE = 1ul << 40, NEXT_ONE };

long check_enums(int a, int b) {
    enum colour c = a; enum sign s = a; enum { LOCAL = BLUE * 2 } l = LOCAL; unsigned long h = 0;
    MIX(h, c < 0); MIX(h, s < 0); MIX(h, c - 1); MIX(h, RED - 1); MIX(h, sizeof(enum small));
    MIX(h, NEXT_ONE); MIX(h, sizeof(enum wide)); MIX(h, (enum small)b); MIX(h, l + PLUS);
    return h;
}

long check_wide_integers(int a, int b) {
    typedef int narrow __attribute__((mode(QI)));
    unsigned __int128 product = (unsigned __int128)(uint64_t)a * (uint64_t)b;
    return (long)(product >> 64) ^ (long)((__int128_t)a / 3) ^ (narrow)b;
}

long check_logic(int a, int b) {
    int n = 0, *none = 0; unsigned long h = 0;
    MIX(h, a && ++n); MIX(h, b || ++n); MIX(h, none && *none); MIX(h, !(a > 0 || (n += 2, b)));
    MIX(h, a ?: b); MIX(h, n++ ?: 9); MIX(h, (a && n++) ? (b ? n-- : 4) : (b || n++));
    MIX(h, (b && (long)a / b > 1) || (a < 0 && !b)); MIX(h, 0 ? *none : n);
    return h + n;
}

long check_builtins(int a, int b) {
    unsigned long h = 0; int sum; unsigned char small; long big; unsigned plain;
    MIX(h, __builtin_popcount(a)); MIX(h, __builtin_parityl(a)); MIX(h, __builtin_ffs(b));
    MIX(h, __builtin_clz(a | 1)); MIX(h, __builtin_ctzll(b | 1ull << 50));
    MIX(h, __builtin_bswap16(a)); MIX(h, __builtin_bswap32(a)); MIX(h, __builtin_bswap64(b));
    MIX(h, __builtin_add_overflow(a, b, &sum)); MIX(h, sum);
    MIX(h, __builtin_sub_overflow(a, (unsigned)b, &small)); MIX(h, small);
    MIX(h, __builtin_mul_overflow(a, (unsigned long)b, &big)); MIX(h, big);
    MIX(h, __builtin_umul_overflow(a, b, &plain)); MIX(h, plain);
    MIX(h, __builtin_expect(a, 0)); MIX(h, __builtin_constant_p(a) + 2 * __builtin_constant_p(3));
    MIX(h, __builtin_choose_expr(__builtin_types_compatible_p(const int, __typeof__(a)), 1, 2.5));
    MIX(h, __builtin_types_compatible_p(long, long long) + __alignof__(double));
    return h;
}
