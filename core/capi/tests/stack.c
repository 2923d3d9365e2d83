// Measures the stack that each call takes, over every format, by painting it. Fails above the documented bound.
// Its argument is the CQ fixture, if the library has CQ.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cq_fixture.h"
#include "quernel.h"

enum { BOUND = 32 * 1024, PAINT = 0xa5, TYPE_IDS = 1024, ROWS = 70, COLUMNS = 512, MOST_TOKENS = 23 };

static _Alignas(4096) uint8_t stack[512 * 1024];
static uint8_t weights[4 * ROWS * COLUMNS], activations[8 * MOST_TOKENS * COLUMNS];
static float values[MOST_TOKENS * COLUMNS], out[MOST_TOKENS * COLUMNS];
// The calls are on this tensor if there is one, and otherwise on `weights` of this type.
static const CqTensor *cq;
static uint32_t type;
static size_t row_bytes, tokens;

static quernel_status decode(void) {
    if (cq) return quernel_cq_decode_row(cq->bytes, cq->len, 0, out, cq->columns);
    return quernel_decode(type, weights, row_bytes, out, COLUMNS);
}

static quernel_status quantize(void) {
    if (cq) {
        return quernel_cq_quantize_activations(cq->bytes, cq->len, values, tokens * cq->columns, activations,
                                               sizeof activations);
    }
    return quernel_quantize_activations(type, values, tokens * COLUMNS, COLUMNS, activations, sizeof activations);
}

static quernel_status multiply(void) {
    if (cq) {
        return quernel_cq_multiply(cq->bytes, cq->len, 0, cq->rows, activations, sizeof activations, out,
                                   tokens * cq->rows);
    }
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

int main(int count, char **paths) {
    CqTensor tensors[MOST_CQ_TENSORS];
    size_t cq_count = count > 1 ? read_cq_tensors(paths[1], tensors) : 0;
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
        Probe in_cq = {probe->name, probe->call, probe->tokens, 0};
        for (cq = tensors; cq < tensors + cq_count; cq++) measure(&in_cq);
        cq = NULL;
        printf("%s: %zu bytes of stack, and %zu in CQ\n", probe->name, probe->deepest, in_cq.deepest);
        failed |= probe->deepest == 0 || probe->deepest > BOUND || in_cq.deepest > BOUND;
    }
    if (failed) fprintf(stderr, "a call should take from 1 to %d bytes\n", BOUND);
    return failed;
}
