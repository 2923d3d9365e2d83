// What the tests of the C interface share.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// What a failure names.
static const char *subject = "";

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d, %s: %s\n", __LINE__, subject, #condition), exit(1)))
#define GIVES(status, call) CHECK((call) == QUERNEL_STATUS_##status)

static uint8_t random_byte(void) {
    static uint32_t state = 1;
    return (uint8_t)((state = state * 1664525u + 1013904223u) >> 24);
}
