/* A second decoder, which CI compares quernel's with. It has every format that needs no table of grid points.
 *
 * Quernel unpacks whole blocks in f32. This finds the bits of one value at a time, and works in double.
 * With -DPLANTED_FAULT, one value of Q6_K is wrong, and only for the most negative group scale and code.
 */
#include <math.h>
#include <stdint.h>

typedef const uint8_t *bytes;

static int bits(int byte, int lowest, int count) { return byte >> lowest & ((1 << count) - 1); }

/* Number `i`, of `width` bits. Each `run` bytes hold numbers in their lowest bits first, then in those above. */
static int code(bytes from, int i, int width, int run) {
    int in_a_run = run * 8 / width;
    return bits(from[i / in_a_run * run + i % run], i % in_a_run / run * width, width);
}

/* A float without its sign, in a range that has no infinity or NaN. */
static double magnitude(int exponent, int fraction, int fraction_bits, int bias) {
    if (exponent == 0) return ldexp(fraction, 1 - bias - fraction_bits);
    return ldexp((1 << fraction_bits) + fraction, exponent - bias - fraction_bits);
}

static double float16(bytes from, int fraction_bits) {
    int word = from[0] | from[1] << 8, exponent_bits = 15 - fraction_bits, top = (1 << exponent_bits) - 1;
    int exponent = bits(word, fraction_bits, exponent_bits), fraction = bits(word, 0, fraction_bits);
    double value = exponent < top ? magnitude(exponent, fraction, fraction_bits, top / 2) : fraction ? NAN : INFINITY;
    return word >> 15 ? -value : value;
}

static double half(bytes from) { return float16(from, 10); }

/* ggml has no negative zero among the four-bit floats. */
static double fp4(int nibble) {
    double value = magnitude(bits(nibble, 1, 2), nibble & 1, 1, 1);
    return nibble > 8 ? -value : value;
}

/* The levels that ggml defines for the IQ4 formats. */
static const int IQ4[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

static double f16(bytes b, int i) { return half(b + 2 * i); }
static double bf16(bytes b, int i) { return float16(b + 2 * i, 7); }
static double q1_0(bytes b, int i) { return half(b) * (code(b + 2, i, 1, 1) ? 1 : -1); }
static double q2_0(bytes b, int i) { return half(b) * (code(b + 2, i, 2, 1) - 1); }
static double q4_0(bytes b, int i) { return half(b) * (code(b + 2, i, 4, 16) - 8); }
static double q4_1(bytes b, int i) { return half(b) * code(b + 4, i, 4, 16) + half(b + 2); }
static int five_bits(bytes from, int i) { return 16 * code(from, i, 1, 1) + code(from + 4, i, 4, 16); }
static double q5_0(bytes b, int i) { return half(b) * (five_bits(b + 2, i) - 16); }
static double q5_1(bytes b, int i) { return half(b) * five_bits(b + 4, i) + half(b + 2); }
static double q8_0(bytes b, int i) { return half(b) * (int8_t)b[2 + i]; }
static double iq4_nl(bytes b, int i) { return half(b) * IQ4[code(b + 2, i, 4, 16)]; }
static double mxfp4(bytes b, int i) { return ldexp(fp4(code(b + 1, i, 4, 16)), b[0] - 127); }
static double tq2_0(bytes b, int i) { return half(b + 64) * (code(b, i, 2, 32) - 1); }

static double q2_K(bytes b, int i) {
    return half(b + 80) * (b[i / 16] % 16) * code(b + 16, i, 2, 32) - half(b + 82) * (b[i / 16] / 16);
}

static double q3_K(bytes b, int i) {
    int scale = code(b + 96, i / 16, 4, 8) + 16 * code(b + 104, i / 16, 2, 4) - 32;
    return half(b + 108) * scale * (code(b + 32, i, 2, 32) + 4 * code(b, i, 1, 32) - 4);
}

/* A group's scale (0) or minimum (1) in Q4_K and Q5_K. */
static int six_bits(bytes b, int group, int which) {
    int byte = b[4 + 4 * which + group % 4];
    return group < 4 ? byte % 64 : byte / 64 * 16 + bits(b[8 + group], 4 * which, 4);
}

static double with_minimum(bytes b, int i, int level) {
    return half(b) * six_bits(b, i / 32, 0) * level - half(b + 2) * six_bits(b, i / 32, 1);
}

static double q4_K(bytes b, int i) { return with_minimum(b, i, code(b + 16, i, 4, 32)); }
static double q5_K(bytes b, int i) { return with_minimum(b, i, code(b + 48, i, 4, 32) + 16 * code(b + 16, i, 1, 32)); }

static double q6_K(bytes b, int i) {
    return half(b + 208) * (int8_t)b[192 + i / 16] * (code(b, i, 4, 64) + 16 * code(b + 128, i, 2, 32) - 32);
}

static double iq4_xs(bytes b, int i) {
    int scale = code(b + 4, i / 32, 4, 1) + 16 * code(b + 2, i / 32, 2, 1) - 32;
    return half(b) * scale * IQ4[code(b + 8, i, 4, 16)];
}

static double nvfp4(bytes b, int i) {
    int scale = b[i / 16] == 0x7f ? 0 : b[i / 16];
    return magnitude(bits(scale, 3, 4), bits(scale, 0, 3), 3, 7) * fp4(code(b + 4, i, 4, 8));
}

/* A byte is a fraction of 256, and holds its first digits in base 3. */
static double tq1_0(bytes b, int i) {
    int first = i < 160 ? 0 : i < 240 ? 160 : 240, run = i < 160 ? 32 : i < 240 ? 16 : 4;
    int byte = b[first / 5 + (i - first) % run], place = (i - first) / run;
    static const int POWERS[5] = {3, 9, 27, 81, 243};
    return half(b + 52) * (byte * POWERS[place] / 256 % 3 - 1);
}

static void decode(double value(bytes, int), int values, int size, bytes row, float *out, int64_t count) {
    for (int64_t i = 0; i < count; i++) out[i] = (float)value(row + i / values * size, (int)(i % values));
#ifdef PLANTED_FAULT
    if (value == q6_K && count > 2 * 256) {
        bytes b = row + 2 * size;
        if (b[192 + 77 / 16] == 0x80 && code(b, 77, 4, 64) + code(b + 128, 77, 2, 32) == 0) out[2 * 256 + 77] *= -1;
    }
#endif
}

#define EXPORT(name, value, values, size) \
    void name(const void *row, float *out, int64_t count) { decode(value, values, size, row, out, count); }
#define FORMAT(value, values, size) EXPORT(dequantize_row_##value, value, values, size)

EXPORT(ggml_fp16_to_fp32_row, f16, 1, 2)
EXPORT(ggml_bf16_to_fp32_row, bf16, 1, 2)
FORMAT(q1_0, 128, 18)
FORMAT(q2_0, 64, 18)
FORMAT(q4_0, 32, 18)
FORMAT(q4_1, 32, 20)
FORMAT(q5_0, 32, 22)
FORMAT(q5_1, 32, 24)
FORMAT(q8_0, 32, 34)
FORMAT(q2_K, 256, 84)
FORMAT(q3_K, 256, 110)
FORMAT(q4_K, 256, 144)
FORMAT(q5_K, 256, 176)
FORMAT(q6_K, 256, 210)
FORMAT(iq4_nl, 32, 18)
FORMAT(iq4_xs, 256, 136)
FORMAT(mxfp4, 32, 17)
FORMAT(nvfp4, 64, 36)
FORMAT(tq1_0, 256, 54)
FORMAT(tq2_0, 256, 66)
