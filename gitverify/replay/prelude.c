#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The versions call pure library functions for real. Allocation follows the input's script. */
static __inline__ void *scripted_malloc(size_t), *scripted_calloc(size_t, size_t);
static __inline__ void *scripted_realloc(void *, size_t), scripted_free(void *);
static __inline__ char *scripted_strdup(const char *), *scripted_strndup(const char *, size_t);
static __inline__ void fails_assert(void), assumed(long);
#undef strdup
#undef strndup
#define malloc scripted_malloc
#define calloc scripted_calloc
#define realloc scripted_realloc
#define free scripted_free
#define strdup scripted_strdup
#define strndup scripted_strndup
#define abort fails_assert
#define reach_error fails_assert
#define __VERIFIER_error fails_assert
#define __VERIFIER_assume assumed
