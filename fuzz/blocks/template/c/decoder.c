/* An example to replace with your own decoder. */
#include <math.h>
#include <stdint.h>

static float half(const uint8_t *bytes) {
    int exponent = bytes[1] >> 2 & 31, fraction = (bytes[1] & 3) << 8 | bytes[0];
    float value = exponent == 0    ? ldexpf(fraction, -24)
                  : exponent < 31  ? ldexpf(1024 + fraction, exponent - 25)
                  : fraction == 0  ? INFINITY
                                   : NAN;
    return bytes[1] >> 7 ? -value : value;
}

/* Q8_0: an f16 scale, and 32 signed bytes. */
void dequantize_row_q8_0(const void *blocks, float *out, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *block = (const uint8_t *)blocks + i / 32 * 34;
        out[i] = half(block) * (int8_t)block[2 + i % 32];
    }
}
