// Measures the stack that each call takes, over every format, by painting it. Fails above the documented bound.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quernel.h"

enum { BOUND = 32 * 1024, PAINT = 0xa5, TYPE_IDS = 1024, ROWS = 70, COLUMNS = 512, MOST_TOKENS = 23 };

static _Alignas(4096) uint8_t stack[512 * 1024];
static uint8_t weights[4 * ROWS * COLUMNS], activations[8 * MOST_TOKENS * COLUMNS];
static float values[MOST_TOKENS * COLUMNS], out[MOST_TOKENS * COLUMNS];
static uint32_t type;
static size_t row_bytes, tokens;

static quernel_status decode(void) {
    return quernel_decode(type, weights, row_bytes, out, COLUMNS);
}

static quernel_status quantize(void) {
    return quernel_quantize_activations(type, values, tokens * COLUMNS, COLUMNS, activations, sizeof activations);
}

static quernel_status multiply(void) {
    return quernel_multiply(type, weights, ROWS * row_bytes, ROWS, COLUMNS, 0, ROWS, activations,
                            sizeof activations, out, tokens * ROWS);
}

typedef struct {
    const char *name;
    quernel_status (*call)(void);
    size_t tokens, deepest;
} Probe;

static void *run(void *argument) {
    Probe *probe = argument;
    const uint8_t *top = __builtin_frame_address(0), *lowest = stack;
    if (probe->call() != QUERNEL_STATUS_OK) abort();
    while (*lowest == PAINT) lowest++;
    if ((size_t)(top - lowest) > probe->deepest) probe->deepest = (size_t)(top - lowest);
    return NULL;
}

static void measure(Probe *probe) {
    pthread_attr_t attributes;
    pthread_t thread;
    tokens = probe->tokens;
    if (quantize() != QUERNEL_STATUS_OK) abort();
    memset(stack, PAINT, sizeof stack);
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, run, probe) || pthread_join(thread, NULL)) {
        abort();
    }
}

int main(void) {
    Probe probes[] = {
        {"decode", decode, 1, 0},
        {"quantize activations", quantize, 1, 0},
        {"multiply, one token", multiply, 1, 0},
        {"multiply, many tokens", multiply, MOST_TOKENS, 0},
    };
    int failed = 0;
    for (Probe *probe = probes; probe < probes + sizeof probes / sizeof *probes; probe++) {
        for (type = 0; type < TYPE_IDS; type++) {
            if (quernel_row_bytes(type, COLUMNS, &row_bytes) == QUERNEL_STATUS_OK) measure(probe);
        }
        printf("%s: %zu bytes of stack\n", probe->name, probe->deepest);
        failed |= probe->deepest == 0 || probe->deepest > BOUND;
    }
    if (failed) fprintf(stderr, "a call should take from 1 to %d bytes\n", BOUND);
    return failed;
}
