/* What follows runs each version in a process of its own, and compares what they report. */

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT(type, pointer, offset) (*(type *)((char *)(pointer) + (offset)))
#define SPELLED(prefix) #prefix
#define PREFIXED(prefix, name) __asm__(SPELLED(prefix) name)
#define STANDS_FOR(name) PREFIXED(__USER_LABEL_PREFIX__, name)

enum { MOST_OBJECTS = 1 << 16, MOST_OUTPUT = 1 << 20, PAGE = 1 << 14 };

static struct object {
    const char *name; /* NULL for a heap block */
    char *base, *low, *high;
    int freed;
} objects[MOST_OBJECTS];
static int object_count, allocation_count, report_pipe;

static int allocation_fails(int ordinal);
static void run(int side);

static __inline__ void report(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vdprintf(report_pipe, format, values);
    va_end(values);
}

static __inline__ void finish(const char *how)
{
    report("%s\n", how);
    _exit(0);
}

static __inline__ char *known(const char *name, void *base, long low, long high)
{
    struct object object = {name, base, (char *)base + low, (char *)base + high, 0};
    if (object_count == MOST_OBJECTS)
        finish("stops: too many objects");
    objects[object_count++] = object;
    return base;
}

/* Zeroed memory for the offsets from `low` up to `high`. Touching the byte at `high` is fatal. */
static __inline__ char *guarded(const char *name, long low, long high)
{
    long size = (high - low + PAGE - 1) / PAGE * PAGE;
    char *start = mmap(0, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED)
        finish("stops: out of memory");
    mprotect(start + size, PAGE, PROT_NONE);
    return known(name, start + size - high, low, high);
}

static __inline__ char *roomy(const char *name, long low, long high)
{
    return guarded(name, low, (high / PAGE + 1) * PAGE);
}

static __inline__ struct object *object_at(const void *pointer)
{
    int index;
    for (index = 0; index < object_count; index++)
        if (objects[index].low <= (char *)pointer && (char *)pointer <= objects[index].high)
            return &objects[index];
    return 0;
}

static __inline__ void *scripted_malloc(size_t size)
{
    return allocation_fails(++allocation_count) ? 0 : memset(guarded(0, 0, size), 0xa5, size);
}

static __inline__ void *scripted_calloc(size_t count, size_t size)
{
    void *block = size && count > (size_t)-1 / size ? 0 : scripted_malloc(count * size);
    return block ? memset(block, 0, count * size) : 0;
}

static __inline__ void scripted_free(void *pointer)
{
    struct object *object = object_at(pointer);
    char *page;
    if (!pointer)
        return;
    if (!object || (!object->name && pointer != object->base))
        finish("stops: frees what was not allocated");
    if (object->freed++)
        finish("stops: frees twice");
    page = (char *)((size_t)object->low & -(size_t)getpagesize());
    mprotect(page, object->high - page, PROT_NONE);
}

static __inline__ void *scripted_realloc(void *pointer, size_t size)
{
    struct object *object = object_at(pointer);
    size_t kept = object ? (size_t)(object->high - (char *)pointer) : 0;
    void *block = size || !pointer ? scripted_malloc(size) : 0;
    if (pointer && !size)
        scripted_free(pointer);
    if (block && pointer) {
        memcpy(block, pointer, kept < size ? kept : size);
        scripted_free(pointer);
    }
    return block;
}

static __inline__ char *scripted_strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = scripted_calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : 0;
}

static __inline__ char *scripted_strdup(const char *text)
{
    return scripted_strndup(text, strlen(text));
}

static __inline__ void fails_assert(void)
{
    finish("stops: fails an assert");
}

static __inline__ void assumed(long condition)
{
    if (!condition)
        finish("stops: breaks an assumption");
}

static __inline__ int called(const char *name, int *count)
{
    report("calls %s\n", name);
    return ++*count;
}

static __inline__ void show_real(const char *what, double value)
{
    report(value == value ? "%s = %.17g\n" : "%s = nan\n", what, value);
}

static __inline__ void show_pointer(const char *what, const void *pointer)
{
    struct object *object = object_at(pointer);
    if (!pointer)
        report("%s = NULL\n", what);
    else if (object && object->name)
        report("%s = %s%+ld bytes\n", what, object->name, (long)((char *)pointer - object->base));
    else
        report("%s = %s\n", what, object && object->freed ? "freed memory" : "another object");
}

static __inline__ void show_live_blocks(void)
{
    int index, live = 0;
    for (index = 0; index < object_count; index++)
        live += !objects[index].name && !objects[index].freed;
    report("heap blocks not freed = %d\n", live);
}

static __inline__ void stopped(int signal)
{
    finish(signal == SIGVTALRM ? "stops: out of time"
           : signal == SIGSEGV || signal == SIGBUS ? "stops: invalid memory access"
           : "stops: undefined behaviour");
}

static __inline__ void limit(long milliseconds)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, SIGVTALRM};
    static char spare_stack[1 << 16];
    stack_t stack = {0};
    struct sigaction action = {0};
    struct itimerval timer = {{0, 0}, {milliseconds / 1000, milliseconds % 1000 * 1000}};
    struct rlimit none = {0, 0}, memory = {1L << 31, 1L << 31};
    size_t index;
    stack.ss_sp = spare_stack;
    stack.ss_size = sizeof spare_stack;
    sigaltstack(&stack, 0);
    action.sa_handler = stopped;
    action.sa_flags = SA_ONSTACK;
    for (index = 0; index < sizeof fatal / sizeof *fatal; index++)
        sigaction(fatal[index], &action, 0);
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_FSIZE, &none);
    setrlimit(RLIMIT_NOFILE, &none);
    setrlimit(RLIMIT_AS, &memory);
    setitimer(ITIMER_VIRTUAL, &timer, 0);
    alarm(milliseconds / 1000 + 10);
}

/* Prints what one version did, and returns it as text. */
static __inline__ char *observe(int side, long milliseconds)
{
    static const char *const names[] = SIDE_NAMES;
    static char texts[SIDE_COUNT][MOST_OUTPUT + 1];
    char *text = texts[side], *line, *end;
    long size = 0, got;
    int ends[2];
    pid_t child = -1;
    if (pipe(ends) || (child = fork()) < 0) {
        perror("cannot start");
        exit(2);
    }
    if (!child) {
        close(ends[0]);
        report_pipe = ends[1];
        limit(milliseconds);
        run(side);
        finish("returns");
    }
    close(ends[1]);
    while ((got = read(ends[0], text + size, MOST_OUTPUT - size)) > 0)
        size += got;
    close(ends[0]);
    kill(child, SIGKILL);
    waitpid(child, 0, 0);
    for (line = text; (end = strchr(line, '\n')); line = end + 1)
        printf("%s: %.*s\n", names[side], (int)(end - line), line);
    return text;
}

int main(int count, char **arguments)
{
    long milliseconds = count > 1 ? atol(arguments[1]) : 2000;
#ifdef FAILING_RESULTS
    static const char *const results[] = FAILING_RESULTS;
    int side, fails = 1;
    for (side = 0; side < SIDE_COUNT; side++)
        fails &= strstr(observe(side, milliseconds), results[side]) != 0;
    puts(fails ? "These results break the property." : "The results have changed.");
    return fails;
#else
    char *before = observe(0, milliseconds);
    int differ = strcmp(before, observe(1, milliseconds)) != 0;
    puts(differ ? "The versions differ." : "The versions agree.");
    return differ;
#endif
}
