// Tests the C interface. Each argument is a fixture: blocks of the type that it is named after, and then
// gguf-py's values for them.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "quernel.h"

enum { VALUES = 1024, COLUMNS = 256, ROWS = 70, TOKENS = 3, ROOM = 8192 };

static uint32_t type_named(const char *name) {
    uint32_t type;
    GIVES(OK, quernel_find_type(name, &type));
    return type;
}

static void decodes_as_gguf_py_does(uint32_t type, const char *path) {
    static uint8_t blocks[1 + 4 * VALUES];
    static float expected[VALUES], found[VALUES];
    size_t bytes;
    GIVES(OK, quernel_row_bytes(type, VALUES, &bytes));
    FILE *file = fopen(path, "rb");
    CHECK(file && fread(blocks + 1, 1, bytes, file) == bytes && fread(expected, 4, VALUES, file) == VALUES);
    fclose(file);
    GIVES(OK, quernel_decode(type, blocks + 1, bytes, found, VALUES));
    for (size_t i = 0; i < VALUES; i++) {
        CHECK(found[i] == expected[i] || (isnan(found[i]) && isnan(expected[i])));
    }
}

// Random bytes are mostly good weights. Clearing two bits of each keeps every scale in range.
static void make_row(uint32_t type, uint8_t *row, size_t bytes, float *values) {
    for (size_t i = 0; i < bytes; i++) row[i] = random_byte() & 0x3f;
    GIVES(OK, quernel_decode(type, row, bytes, values, COLUMNS));
}

static void multiplies_as_plain_arithmetic_does(uint32_t type) {
    static uint8_t weight_room[1 + 4 * ROWS * COLUMNS], activation_room[3 + ROOM];
    static float decoded[ROWS][COLUMNS], input[TOKENS][COLUMNS], whole[TOKENS][ROWS], part[TOKENS][9];
    uint8_t *weights = weight_room + 1, *activations = activation_room + 3;
    size_t row_bytes, size;
    GIVES(OK, quernel_row_bytes(type, COLUMNS, &row_bytes));
    GIVES(OK, quernel_activation_bytes(type, COLUMNS, TOKENS, &size));
    CHECK(size <= ROOM);
    for (size_t row = 0; row < ROWS; row++) make_row(type, weights + row * row_bytes, row_bytes, decoded[row]);

    // Whole numbers, with 127 in every block, lose nothing when they are quantized.
    for (size_t token = 0; token < TOKENS; token++) {
        for (size_t i = 0; i < COLUMNS; i++) input[token][i] = i % 32 ? (float)(random_byte() % 255 - 127) : 127;
    }
    size_t bytes = ROWS * row_bytes;
    GIVES(OK, quernel_quantize_activations(type, *input, TOKENS * COLUMNS, COLUMNS, activations, size));
    GIVES(OK, quernel_multiply(type, weights, bytes, ROWS, COLUMNS, 0, ROWS, activations, size, *whole, TOKENS * ROWS));
    for (size_t token = 0; token < TOKENS; token++) {
        for (size_t row = 0; row < ROWS; row++) {
            double sum = 0, magnitude = 0;
            for (size_t i = 0; i < COLUMNS; i++) {
                sum += (double)decoded[row][i] * input[token][i];
                magnitude += fabs((double)decoded[row][i] * input[token][i]);
            }
            CHECK(fabs(whole[token][row] - sum) <= 1e-5 * magnitude);
        }
    }

    // Neither a range of rows nor a token on its own changes a bit.
    GIVES(OK, quernel_multiply(type, weights, bytes, ROWS, COLUMNS, 29, 9, activations, size, *part, TOKENS * 9));
    for (size_t token = 0; token < TOKENS; token++) CHECK(!memcmp(part[token], &whole[token][29], sizeof *part));
    GIVES(OK, quernel_quantize_activations(type, input[1], COLUMNS, COLUMNS, activations, size));
    GIVES(OK, quernel_multiply(type, weights, bytes, ROWS, COLUMNS, 29, 9, activations, size, *part, 9));
    CHECK(!memcmp(*part, &whole[1][29], sizeof *part));
}

static void refuses_wrong_sizes_and_types(void) {
    uint32_t q4_k = type_named("q4_k"), type;
    size_t bytes;
    CHECK(q4_k == 12);
    GIVES(UNSUPPORTED_TYPE, quernel_find_type("Q4_Z", &type));
    GIVES(NULL_POINTER, quernel_find_type(NULL, &type));
    GIVES(NULL_POINTER, quernel_find_type("Q4_K", NULL));
    GIVES(UNSUPPORTED_TYPE, quernel_row_bytes(UINT32_MAX, 256, &bytes));
    GIVES(PARTIAL_BLOCK, quernel_row_bytes(q4_k, 255, &bytes));
    GIVES(PARTIAL_BLOCK, quernel_row_bytes(q4_k, 0, &bytes));
    GIVES(WRONG_SIZE, quernel_row_bytes(type_named("F32"), SIZE_MAX, &bytes));
    GIVES(NULL_POINTER, quernel_row_bytes(q4_k, 256, NULL));
    GIVES(PARTIAL_BLOCK, quernel_activation_bytes(q4_k, 32, 1, &bytes));
    GIVES(WRONG_SIZE, quernel_activation_bytes(q4_k, 256, SIZE_MAX, &bytes));
    GIVES(NULL_POINTER, quernel_activation_bytes(q4_k, 256, 1, NULL));
    CHECK(!strcmp(quernel_status_message(QUERNEL_STATUS_NULL_POINTER), "a pointer is null"));
    CHECK(!strcmp(quernel_status_message(999), "unknown status"));
}

static void refuses_wrong_buffers_and_writes_nothing(void) {
    static uint8_t w[2 * 144], a[ROOM];
    static float x[512], out[256];
    uint32_t q4_k = type_named("Q4_K");
    size_t size;
    GIVES(OK, quernel_activation_bytes(q4_k, 256, 1, &size));
    out[0] = 7;

    GIVES(NULL_POINTER, quernel_decode(q4_k, NULL, 144, out, 256));
    GIVES(NULL_POINTER, quernel_decode(q4_k, w, 144, NULL, 256));
    GIVES(WRONG_SIZE, quernel_decode(q4_k, w, 143, out, 256));
    GIVES(WRONG_SIZE, quernel_decode(q4_k, w, 144, out, SIZE_MAX));
    GIVES(PARTIAL_BLOCK, quernel_decode(q4_k, w, 144, out, 255));
    GIVES(MISALIGNED, quernel_decode(q4_k, w, 144, (float *)((uintptr_t)x + 1), 256));
    GIVES(OVERLAP, quernel_decode(q4_k, (uint8_t *)(out + 200), 144, out, 256));

    GIVES(NULL_POINTER, quernel_quantize_activations(q4_k, NULL, 256, 256, a, size));
    GIVES(NULL_POINTER, quernel_quantize_activations(q4_k, x, 256, 256, NULL, size));
    GIVES(WRONG_SIZE, quernel_quantize_activations(q4_k, x, 256, 256, a, size - 1));
    GIVES(WRONG_SIZE, quernel_quantize_activations(q4_k, x, 256, 256, a, 1));
    GIVES(WRONG_SIZE, quernel_quantize_activations(q4_k, x, 257, 256, a, ROOM));
    GIVES(PARTIAL_BLOCK, quernel_quantize_activations(q4_k, x, 256, 0, a, size));
    GIVES(OVERLAP, quernel_quantize_activations(q4_k, x, 256, 256, (uint8_t *)x, size));

    // Activations that were never quantized, or for another rounding of the same size, or another width.
    GIVES(WRONG_ACTIVATIONS, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size, out, 2));
    GIVES(OK, quernel_quantize_activations(type_named("Q8_0"), x, 256, 256, a, size));
    GIVES(WRONG_ACTIVATIONS, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size, out, 2));
    GIVES(OK, quernel_quantize_activations(q4_k, x, 512, 512, a, ROOM));
    GIVES(WRONG_ACTIVATIONS, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, ROOM, out, 2));

    GIVES(OK, quernel_quantize_activations(type_named("Q6_K"), x, 256, 256, a, size));
    GIVES(NULL_POINTER, quernel_multiply(q4_k, NULL, 288, 2, 256, 0, 2, a, size, out, 2));
    GIVES(NULL_POINTER, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, NULL, size, out, 2));
    GIVES(NULL_POINTER, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size, NULL, 2));
    GIVES(WRONG_SIZE, quernel_multiply(q4_k, w, 287, 2, 256, 0, 2, a, size, out, 2));
    GIVES(WRONG_SIZE, quernel_multiply(q4_k, w, 288, SIZE_MAX, 256, 0, 2, a, size, out, 2));
    GIVES(WRONG_SIZE, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size - 1, out, 2));
    GIVES(WRONG_SIZE, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size, out, 3));
    GIVES(WRONG_ROWS, quernel_multiply(q4_k, w, 288, 2, 256, 1, 2, a, size, out, 2));
    GIVES(WRONG_ROWS, quernel_multiply(q4_k, w, 288, 2, 256, SIZE_MAX, 2, a, size, out, 2));
    CHECK(out[0] == 7);
    GIVES(OK, quernel_multiply(q4_k, w, 288, 2, 256, 0, 2, a, size, out, 2));
    CHECK(out[0] == 0);
}

int main(int count, char **paths) {
    CHECK(count > 1);
    refuses_wrong_sizes_and_types();
    refuses_wrong_buffers_and_writes_nothing();
    for (int index = 1; index < count; index++) {
        const char *slash = strrchr(paths[index], '/');
        char name[16];
        subject = paths[index];
        CHECK(sscanf(slash ? slash + 1 : subject, "%15[^.]", name) == 1);
        decodes_as_gguf_py_does(type_named(name), subject);
        multiplies_as_plain_arithmetic_does(type_named(name));
    }
    CHECK(strcmp(quernel_instruction_set(), "unknown"));
    printf("%d formats are right on %s\n", count - 1, quernel_instruction_set());
}
