/* tileplan's buffer allocator. Link with -ltileplan_c. Any number of threads may call it at once. */
#ifndef TILEPLAN_H
#define TILEPLAN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The addresses have passed the checker, and the peak is within the available size or that is 0. */
#define TILEPLAN_OK 0
/* The addresses have passed the checker, but the lowest peak found is above the available size. */
#define TILEPLAN_DOES_NOT_FIT 1
/* Nothing was written; tileplan_last_error() says why. */
#define TILEPLAN_ERROR 2

/* Places `count` buffers, given as (start, end, size) like those of Vela's search allocator: `end` is the
 * last live time. It stops at the first plan within `available_size`; with 0 it seeks the least peak.
 * `addresses` has room for `count` values. `peak` may be NULL. A peak past 32 bits is an error. */
int tileplan_allocate(const uint32_t *triples, size_t count, uint32_t available_size, uint32_t *addresses,
                      uint32_t *peak);

typedef struct tileplan_buffer {
    int64_t start;
    int64_t end; /* the last live time */
    uint64_t size;
    uint64_t alignment; /* the address is a multiple of it; 0 means 1 */
} tileplan_buffer;

/* A field that is 0 takes its default. The same input gives the same plan unless the time limit is met. */
typedef struct tileplan_limits {
    uint64_t work;         /* nodes and moves of the search; 1,000,000 */
    uint64_t milliseconds; /* 10,000 */
    uint32_t threads;      /* 1 */
} tileplan_limits;

/* The same with 64 bits and alignment. No plan has a peak below `lower_bound`, so one that meets it is
 * optimal. `limits`, `peak` and `lower_bound` may be NULL. */
int tileplan_allocate64(const tileplan_buffer *buffers, size_t count, uint64_t available_size,
                        const tileplan_limits *limits, uint64_t *addresses, uint64_t *peak,
                        uint64_t *lower_bound);

/* Why this thread's latest call failed, or an empty text. It is valid until the thread's next call. */
const char *tileplan_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
