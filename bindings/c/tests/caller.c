/* Uses the library as a compiler would. It is valid as C99 and as C++. */
#include <assert.h>
#include <string.h>

#include "tileplan.h"

static void triples(void) {
    const uint32_t chain[] = {0, 1, 40, 1, 2, 48, 2, 3, 40};
    const uint32_t reversed[] = {5, 1, 40};
    const uint32_t huge[] = {0, 1, 4000000000u, 0, 1, 4000000000u};
    uint32_t addresses[3], peak = 0;

    assert(tileplan_allocate(chain, 3, 0, addresses, &peak) == TILEPLAN_OK && peak == 88);
    assert(addresses[0] >= addresses[1] + 48 || addresses[1] >= addresses[0] + 40);
    assert(addresses[2] >= addresses[1] + 48 || addresses[1] >= addresses[2] + 40);
    assert(tileplan_allocate(chain, 3, 88, addresses, NULL) == TILEPLAN_OK);
    assert(tileplan_allocate(chain, 3, 87, addresses, &peak) == TILEPLAN_DOES_NOT_FIT && peak == 88);

    assert(tileplan_allocate(reversed, 1, 0, addresses, &peak) == TILEPLAN_ERROR && peak == 88);
    assert(strstr(tileplan_last_error(), "reversed"));
    assert(tileplan_allocate(huge, 2, 0, addresses, &peak) == TILEPLAN_ERROR);
    assert(strstr(tileplan_last_error(), "32 bits"));
    assert(tileplan_allocate(NULL, 3, 0, addresses, &peak) == TILEPLAN_ERROR);
    assert(tileplan_allocate(NULL, 0, 0, NULL, &peak) == TILEPLAN_OK && peak == 0);
    assert(*tileplan_last_error() == 0);
}

static void wide(void) {
    const uint64_t unit = (uint64_t)1 << 32;
    const tileplan_buffer aligned[] = {{-3, 0, 5 * unit, 4 * unit}, {0, 0, 3 * unit, 4 * unit}, {0, 9, 2 * unit, 4 * unit}};
    const tileplan_buffer endless[] = {{0, INT64_MAX, 1, 0}};
    const tileplan_limits limits = {100000, 600000, 2};
    uint64_t addresses[3], peak, bound;

    assert(tileplan_allocate64(aligned, 3, 0, &limits, addresses, &peak, &bound) == TILEPLAN_OK);
    assert(peak == 13 * unit && bound == peak && addresses[0] == 8 * unit);
    assert(tileplan_allocate64(aligned, 3, 12 * unit, NULL, addresses, NULL, NULL) == TILEPLAN_DOES_NOT_FIT);
    assert(tileplan_allocate64(endless, 1, 0, NULL, addresses, NULL, NULL) == TILEPLAN_ERROR);
}

int main(void) {
    triples();
    wide();
    return 0;
}
