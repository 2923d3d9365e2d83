// Tests the functions for CQ. The arguments are the files that tests/scripts/cq_fixture.py wrote: a model, and the
// sum of each row's weights times their column numbers, by a reader in Python.

#include <math.h>

#include "check.h"
#include "cq_fixture.h"
#include "quernel.h"

enum { MOST = 64, TOKENS = 11, ROOM = 8192 };

#define TENSOR(tensor) (tensor).bytes, (tensor).len

static float decoded[MOST][MOST];

static void decodes_as_python_does(CqTensor t, uint32_t bits, FILE *sums) {
    quernel_cq_shape shape;
    GIVES(OK, quernel_cq_describe(TENSOR(t), &shape));
    CHECK(shape.rows == t.rows && shape.columns == t.columns && shape.bits == bits);
    CHECK(t.rows <= MOST && t.columns <= MOST);
    for (size_t row = 0; row < t.rows; row++) {
        float expected;
        double sum = 0, magnitude = 0;
        GIVES(OK, quernel_cq_decode_row(TENSOR(t), row, decoded[row], t.columns));
        for (size_t i = 0; i < t.columns; i++) {
            sum += decoded[row][i] * (i + 1.0);
            magnitude += fabs(decoded[row][i] * (i + 1.0));
        }
        CHECK(fread(&expected, sizeof expected, 1, sums) == 1 && fabs(sum - expected) <= 1e-5 * magnitude);
    }
}

static void multiplies_by_what_it_decoded(CqTensor t) {
    static uint8_t activation_room[3 + ROOM];
    static float input[TOKENS * MOST], whole[TOKENS * MOST], part[TOKENS][9];
    uint8_t *activations = activation_room + 3;
    size_t size;
    GIVES(OK, quernel_cq_activation_bytes(TENSOR(t), TOKENS, &size));
    CHECK(size <= ROOM);
    for (size_t i = 0; i < TOKENS * t.columns; i++) input[i] = (float)(random_byte() - 128);
    GIVES(OK, quernel_cq_quantize_activations(TENSOR(t), input, TOKENS * t.columns, activations, size));
    GIVES(OK, quernel_cq_multiply(TENSOR(t), 0, t.rows, activations, size, whole, TOKENS * t.rows));

    // The rotated input and the codebook are both rounded to int8.
    double error = 0, total = 0;
    for (size_t token = 0; token < TOKENS; token++) {
        for (size_t row = 0; row < t.rows; row++) {
            double sum = 0;
            for (size_t i = 0; i < t.columns; i++) sum += (double)decoded[row][i] * input[token * t.columns + i];
            error += pow(whole[token * t.rows + row] - sum, 2);
            total += sum * sum;
        }
    }
    CHECK(sqrt(error / total) < 0.02);

    // Neither a range of rows nor a token on its own changes a bit.
    GIVES(OK, quernel_cq_multiply(TENSOR(t), 13, 9, activations, size, *part, TOKENS * 9));
    for (size_t token = 0; token < TOKENS; token++) {
        CHECK(!memcmp(part[token], &whole[token * t.rows + 13], sizeof *part));
    }
    GIVES(OK, quernel_cq_quantize_activations(TENSOR(t), input + t.columns, t.columns, activations, size));
    GIVES(OK, quernel_cq_multiply(TENSOR(t), 13, 9, activations, size, *part, 9));
    CHECK(!memcmp(*part, &whole[t.rows + 13], sizeof *part));
}

static void refuses_a_damaged_tensor(CqTensor t) {
    quernel_cq_shape shape = {0};
    GIVES(NULL_POINTER, quernel_cq_describe(NULL, t.len, &shape));
    GIVES(NULL_POINTER, quernel_cq_describe(TENSOR(t), NULL));
    GIVES(BAD_CQ_TENSOR, quernel_cq_describe(t.bytes, t.len + 1, &shape));
    GIVES(BAD_CQ_TENSOR, quernel_cq_describe(t.bytes + 1, t.len - 1, &shape));
    for (size_t len = 0; len < t.len; len++) GIVES(BAD_CQ_TENSOR, quernel_cq_describe(t.bytes, len, &shape));
    // This makes the first entry of the codebook NaN.
    uint8_t kept = t.bytes[CQ_METADATA + 1];
    t.bytes[CQ_METADATA + 1] = 0x7f;
    GIVES(BAD_CQ_TENSOR, quernel_cq_describe(TENSOR(t), &shape));
    t.bytes[CQ_METADATA + 1] = kept;
    CHECK(shape.rows == 0);
    CHECK(strstr(quernel_status_message(QUERNEL_STATUS_BAD_CQ_TENSOR), "CQ"));
}

static void refuses_wrong_buffers_and_writes_nothing(CqTensor t) {
    static uint8_t a[ROOM], q8_0_row[2 * 34];
    static float x[ROOM], out[MOST];
    uint32_t q8_0;
    size_t size;
    GIVES(OK, quernel_find_type("Q8_0", &q8_0));
    GIVES(WRONG_SIZE, quernel_cq_activation_bytes(TENSOR(t), SIZE_MAX, &size));
    GIVES(OK, quernel_cq_activation_bytes(TENSOR(t), 1, &size));
    out[0] = 7;

    GIVES(WRONG_ROWS, quernel_cq_decode_row(TENSOR(t), t.rows, out, t.columns));
    GIVES(WRONG_ROWS, quernel_cq_decode_row(TENSOR(t), SIZE_MAX, out, t.columns));
    GIVES(WRONG_SIZE, quernel_cq_decode_row(TENSOR(t), 0, out, t.columns - 1));
    GIVES(OVERLAP, quernel_cq_decode_row(TENSOR(t), 0, (float *)(((uintptr_t)t.bytes | 3) + 1), t.columns));

    GIVES(WRONG_SIZE, quernel_cq_quantize_activations(TENSOR(t), x, t.columns, a, size - 1));
    GIVES(WRONG_SIZE, quernel_cq_quantize_activations(TENSOR(t), x, t.columns, a, 1));
    GIVES(WRONG_SIZE, quernel_cq_quantize_activations(TENSOR(t), x, t.columns + 1, a, ROOM));
    GIVES(OVERLAP, quernel_cq_quantize_activations(TENSOR(t), x, t.columns, (uint8_t *)x, size));
    GIVES(OVERLAP, quernel_cq_quantize_activations(TENSOR(t), x, t.columns, t.bytes, size));

    // Activations that were never quantized, or for the other kind of matrix.
    GIVES(WRONG_ACTIVATIONS, quernel_cq_multiply(TENSOR(t), 0, 2, a, size, out, 2));
    GIVES(OK, quernel_quantize_activations(q8_0, x, t.columns, t.columns, a, size));
    GIVES(WRONG_ACTIVATIONS, quernel_cq_multiply(TENSOR(t), 0, 2, a, size, out, 2));
    GIVES(OK, quernel_cq_quantize_activations(TENSOR(t), x, t.columns, a, size));
    GIVES(WRONG_ACTIVATIONS, quernel_multiply(q8_0, q8_0_row, t.columns / 32 * 34, 1, t.columns, 0, 1, a, size, out, 1));

    // And those for a tensor that differs in one inverse scale, after the 16 entries of CQ4 and the scales.
    uint8_t *inverse = t.bytes + CQ_METADATA + 2 * (16 + t.columns);
    *inverse ^= 1;
    GIVES(WRONG_ACTIVATIONS, quernel_cq_multiply(TENSOR(t), 0, 2, a, size, out, 2));
    *inverse ^= 1;

    GIVES(NULL_POINTER, quernel_cq_multiply(TENSOR(t), 0, 2, NULL, size, out, 2));
    GIVES(WRONG_SIZE, quernel_cq_multiply(TENSOR(t), 0, 2, a, size - 1, out, 2));
    GIVES(WRONG_SIZE, quernel_cq_multiply(TENSOR(t), 0, 2, a, size, out, 3));
    GIVES(WRONG_ROWS, quernel_cq_multiply(TENSOR(t), t.rows - 1, 2, a, size, out, 2));
    GIVES(WRONG_ROWS, quernel_cq_multiply(TENSOR(t), SIZE_MAX, 2, a, size, out, 2));
    CHECK(out[0] == 7);

    // Other weights do not change how the input is rotated.
    t.bytes[t.len - 1] ^= 1;
    GIVES(OK, quernel_cq_multiply(TENSOR(t), 0, 2, a, size, out, 2));
    t.bytes[t.len - 1] ^= 1;
    CHECK(out[0] == 0);
}

int main(int count, char **paths) {
    CqTensor tensors[MOST_CQ_TENSORS];
    CHECK(count == 3);
    subject = paths[1];
    size_t found = read_cq_tensors(paths[1], tensors);
    FILE *sums = fopen(paths[2], "rb");
    CHECK(found >= 4 && sums);
    refuses_a_damaged_tensor(tensors[0]);
    refuses_wrong_buffers_and_writes_nothing(tensors[0]);
    for (size_t index = 0; index < found; index++) {
        decodes_as_python_does(tensors[index], 4 - index % 4, sums);
        multiplies_by_what_it_decoded(tensors[index]);
    }
    CHECK(fgetc(sums) == EOF);
    fclose(sums);
    printf("%zu CQ tensors are right on %s\n", found, quernel_instruction_set());
}
