// Runs the two versions of each subject on the same seeded inputs, and writes what happened.
//
// An input is some arguments and an arena of memory. A run's outcome is its result and a digest of
// the arena, the program's variables and the events. The driver keeps no variables of its own, so
// that all static memory can be digested and put back.

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARGUMENTS = 16, WORDS = 2048, HEAP_WORDS = 2048, NEAR_WORDS = 32, FUEL = 60000 };
enum { CLEAN, FAULTED, EXHAUSTED };

typedef long (*version)(const long *arguments);
// Each letter of a shape is an argument: `n` a number, `p` a pointer, `?` either.
struct subject { version old, new; const char *shape; };
struct outcome { long status, result, digest; };
struct record { long subject, arguments[3]; struct outcome old, new; };

struct state {
    sigjmp_buf stop;
    uint64_t random, answers, events;
    long fuel, allocated, input[WORDS];
    char *variables, signal_stack[1 << 16];
};

#define ARENA ((long *)0x100000000000)
#define STATE ((struct state *)0x2b7e15160000) // No sum of pointers into the arena leads here.

extern const struct subject subjects[];
extern char __data_start[], _end[];

static uint64_t below(uint64_t *seed, uint64_t limit) {
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 31) * 0xbf58476d1ce4e5b9;
    z ^= z >> 29;
    return limit ? (unsigned __int128)z * limit >> 64 : z;
}

static uint64_t digest(uint64_t sum, const void *start, size_t size) {
    for (size_t at = 0; at + 8 <= size; at += 8) {
        uint64_t word;
        memcpy(&word, (const char *)start + at, 8);
        sum = (sum << 5 | sum >> 59) * 0x100000001b3 + word;
    }
    return sum;
}

static uint64_t visible(uint64_t sum, size_t words) {
    return digest(digest(sum, ARENA, 8 * words), __data_start, _end - __data_start);
}

// The compiler calls this in every basic block of a subject.
void __sanitizer_cov_trace_pc(void) {
    if (--STATE->fuel < 0) siglongjmp(STATE->stop, EXHAUSTED);
}

void fault(int signal) {
    (void)signal;
    siglongjmp(STATE->stop, FAULTED);
}

long event(long detail) {
    STATE->events = visible(STATE->events * 31 + detail, NEAR_WORDS);
    return below(&STATE->answers, 2) ? 0 : (long)below(&STATE->answers, 8) - 2;
}

// Stand-ins for functions without a body, by their number of arguments.
long stub0(void) { return event(0); }
long stub1(int a) { return event(a); }
long stub2(int a, int b) { return event(a + 7L * b); }
long stub3(int a, int b, int c) { return event(a + 7L * b + 61L * c); }

void *arena_malloc(size_t size) {
    long *block = ARENA + WORDS + STATE->allocated;
    if (!below(&STATE->answers, 8) || size >= 8 * (size_t)(HEAP_WORDS - STATE->allocated)) return 0;
    STATE->allocated += size / 8 + 1;
    return block;
}

void arena_free(void *block) {
    STATE->events += (uintptr_t)block;
}

static long number(int wildness) {
    uint64_t *seed = &STATE->random;
    if ((int)below(seed, 4) >= wildness) return below(seed, 2) ? below(seed, 3) : below(seed, 14) - 3;
    if (!below(seed, 3)) return below(seed, 0) >> below(seed, 64);
    static const char widths[] = {4, 7, 8, 15, 16, 31, 32, 63};
    uint64_t edge = (1ul << widths[below(seed, sizeof widths)]) + below(seed, 3) - 1;
    return below(seed, 2) ? edge : -edge;
}

static long pointer(void) {
    uint64_t *seed = &STATE->random;
    return (long)(ARENA + below(seed, below(seed, 2) ? NEAR_WORDS / 2 : WORDS / 2));
}

static void draw(const char *shape, long *arguments) {
    static const char letters[] = "\0\0  \n\r\"\\,:;=#[]{}$*+-./0019aefnuxAZ\x80\xff";
    uint64_t *seed = &STATE->random;
    int wildness = below(seed, 4), pointers = below(seed, 8), text = below(seed, 3) * 4;
    for (long *word = STATE->input; word < STATE->input + WORDS; word++) {
        if ((int)below(seed, 8) < pointers) *word = pointer();
        else if ((int)below(seed, 8) < text)
            for (int i = 0; i < 8; i++) ((char *)word)[i] = letters[below(seed, sizeof letters)];
        else *word = number(wildness) ^ (below(seed, 2) ? 0 : (uint64_t)number(wildness) << 32);
    }
    for (int i = 0; i < ARGUMENTS; i++) {
        char kind = *shape ? *shape++ : 'n';
        int points = kind == 'p' ? below(seed, 16) : kind == '?' && below(seed, 2);
        arguments[i] = points ? pointer() : kind == 'p' ? 0 : number(wildness);
    }
}

static __attribute__((noinline)) struct outcome run(version call, const long *arguments) {
    memcpy(ARENA, STATE->input, sizeof STATE->input);
    memset(ARENA + WORDS, 0, 8 * HEAP_WORDS);
    memcpy(__data_start, STATE->variables, _end - __data_start);
    STATE->answers = ~STATE->random;
    STATE->events = STATE->allocated = errno = 0;
    STATE->fuel = FUEL;
    int status = sigsetjmp(STATE->stop, 0);
    if (status) return (struct outcome){status, 0, 0};
    long result = call(arguments);
    return (struct outcome){CLEAN, result, visible(STATE->events, WORDS + HEAP_WORDS)};
}

static void examine(long index, long inputs) {
    struct record *records = calloc(inputs, sizeof *records);
    for (struct record *record = records; record < records + inputs; record++) {
        long arguments[ARGUMENTS];
        draw(subjects[index].shape, arguments);
        record->subject = index;
        memcpy(record->arguments, arguments, sizeof record->arguments);
        record->old = run(subjects[index].old, arguments);
        if (record->old.status == CLEAN) record->new = run(subjects[index].new, arguments);
    }
    _exit(write(STDOUT_FILENO, records, inputs * sizeof *records) < 0);
}

int main(int count, char **words) {
    int access = PROT_READ | PROT_WRITE, fixed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (count != 2 || mmap(ARENA, 8 * (WORDS + HEAP_WORDS), access, fixed, -1, 0) != ARENA ||
        mmap(STATE, sizeof *STATE, access, fixed, -1, 0) != STATE)
        return 2;
    STATE->variables = memcpy(malloc(_end - __data_start), __data_start, _end - __data_start);
    sigaltstack(&(stack_t){.ss_sp = STATE->signal_stack, .ss_size = sizeof STATE->signal_stack}, 0);
    struct sigaction action = {.sa_handler = fault, .sa_flags = SA_ONSTACK | SA_NODEFER};
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, 0);
    // A subject that wrecks its process costs only its own records.
    for (long index = 0; subjects[index].old; index++) {
        STATE->random = index;
        if (!fork()) {
            alarm(20);
            examine(index, atol(words[1]));
        }
        wait(0);
    }
    return 0;
}
