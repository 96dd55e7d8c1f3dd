// Each function named `check_...` must give what the compiler's own code gives.
#include <stddef.h>
#include <stdint.h>

#define MIX(h, x) ((h) = (h) * 1000003u + (unsigned long)(x))

static unsigned long digest(const void *object, size_t size) {
    unsigned long h = size;
    for (const unsigned char *p = object; size--; p++) MIX(h, *p);
    return h;
}
#define DIGEST(x) digest(&(x), sizeof(x))

struct flags { unsigned a : 3; int b : 5; _Bool c : 1; unsigned d : 20; unsigned e : 32;
    unsigned long f : 40; long g : 7; };
struct __attribute__((packed)) tight { char a : 3; unsigned long b : 63; int c : 22; };

long check_bit_fields(int a, int b) {
    struct flags f = {a, b, a, b, a, b, a}; struct tight t = {0}; unsigned long h = 0;
    MIX(h, f.a - 8 < 0); MIX(h, f.e - 1 < 0); MIX(h, f.b); MIX(h, f.a += 5); MIX(h, f.b = a);
    MIX(h, f.d--); MIX(h, f.c = 2); MIX(h, ~f.d); MIX(h, f.f << 20); MIX(h, f.g++); MIX(h, -f.f);
    MIX(h, t.b = a); MIX(h, t.c = b); t.a = b; MIX(h, t.b); MIX(h, t.c); MIX(h, t.a);
    return h + f.a + f.b + f.c + f.d + f.e + f.f + f.g + DIGEST(t);
}

struct point { short x, y; };
struct shape { char name[4]; struct point corners[2]; union { int area; char code; };
    struct { int depth; }; };

static struct shape shapes[] = {
    {"abcd", 1, 2, 3, 4, 5, 6},
    [2] = {.corners[1].x = 7, 8, .code = 'c', 9},
    [1].depth = 10, [1].corners = {{1}, {2}}, [1].corners[0] = {.y = 3},
    [3] = {.area = -1, .code = 2},
};
static const int ranges[] = {[1 ... 4] = 7, [3] = 1, 2, 3};
static const char words[][3] = {"a", {"bc"}, 'd', 'e'};
static struct flags preset = {.b = -3, .d = 70000, .g = -1};
static const int limit = 4;
static double reals[] = {1, -0.0, 1.f / 3, limit};
static struct point *inner = &shapes[2].corners[1], *literal = &(struct point){5, 6};
static const char *const names[] = {"zero", "one" + 1, words[1], 0};
static void *ring[] = {ring + 1, ring};

long check_static_images(int a, int b) {
    unsigned long h = DIGEST(shapes) ^ DIGEST(ranges) ^ DIGEST(words) ^ DIGEST(preset);
    MIX(h, DIGEST(reals)); MIX(h, inner->y); MIX(h, literal->y); MIX(h, names[a & 1][1]);
    MIX(h, *names[2]); MIX(h, !names[3]); MIX(h, *(void **)ring[0] == ring);
    return h;
}

long check_local_initialisers(int a, int b) {
    struct point p = {a, b};
    struct shape s = {"a", {p, {.y = a}}, .depth = b};
    int grid[][2] = {a, b, {1}, [3][1] = 4}, scalar = {b}, count = 0;
    int same[3] = {[0 ... 2] = ++count};
    char text[6] = "hi", exact[2] = "ok";
    return DIGEST(s) ^ DIGEST(grid) ^ DIGEST(text) ^ DIGEST(exact) ^ DIGEST(same) ^ scalar;
}

static struct point swapped(struct point p) { p = (struct point){p.y, p.x}; return p; }
static struct flags bumped(struct flags f) { f.b++; return f; }
union word { uint32_t whole; uint8_t bytes[4]; };
static union word word_of(int n) { return (union word){n}; }

long check_struct_values(int a, int b) {
    struct point p = {a, b}, q, r; unsigned long h = 0;
    r = q = swapped(p);
    MIX(h, p.x); MIX(h, r.x); MIX(h, (a > 0 ? p : swapped(p)).y); MIX(h, swapped(swapped(p)).x);
    MIX(h, bumped((struct flags){.b = b}).b); MIX(h, word_of(a).bytes[b & 3]); MIX(h, (q = p).y);
    return h;
}

long check_pointers(int a, int b) {
    struct shape all[3] = {0}, *last = all + 2; int grid[2][3] = {0}, (*row)[3] = grid;
    unsigned long h = 0;
    last[-1].depth = a; row[1][2] = b;
    MIX(h, last - all); MIX(h, all - last); MIX(h, (char *)last - (char *)all); MIX(h, last > all);
    MIX(h, ((struct shape *)((char *)&all[1].depth - offsetof(struct shape, depth)))->depth);
    MIX(h, *(*(row + 1) + 2)); MIX(h, offsetof(struct shape, corners[a & 1].y));
    MIX(h, (size_t) & ((struct shape *)0)->code); MIX(h, &grid[2] - row); MIX(h, sizeof *row);
    return h;
}

static int corner(int rows, int columns, int grid[rows][columns]) {
    return grid[rows - 1][columns - 1] + sizeof *grid;
}

long check_variable_arrays(int a, int b) {
    int n = (a & 3) + 1, grid[n][n + 1];
    char *spare = __builtin_alloca(n);
    spare[n - 1] = 3;
    grid[n - 1][n] = b / 2;
    n++;
    return corner(n - 1, n, grid) + sizeof grid + spare[n - 2];
}

long check_scopes(int a, int b) {
    typedef char shadowed;
    struct point { long z; } own = {a};
    long total = sizeof own;
    { int shadowed = b; int a = shadowed; total += a; { extern double reals[]; total += reals[3]; } }
    for (int i = 0; i < 2; i++) { static int calls = 5; total += calls++; }
    { static int calls = 9; __auto_type copy = own.z; total += calls + (shadowed)copy; }
    return total;
}
