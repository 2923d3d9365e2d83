// Finds the CQ tensors of a small GGUF file by their headers, as docs/quantization.md gives them.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CQ_TENSORS = 32, CQ_ALIGNMENT = 32, CQ_METADATA = 96 };

typedef struct {
    uint8_t *bytes;
    size_t len, rows, columns;
} CqTensor;

static size_t field(const uint8_t *header, size_t offset) {
    uint64_t value;
    memcpy(&value, header + offset, sizeof value);
    return (size_t)value;
}

// Returns how many there are. They lie at odd addresses.
static size_t read_cq_tensors(const char *path, CqTensor tensors[MOST_CQ_TENSORS]) {
    static _Alignas(2) uint8_t room[1 << 17];
    FILE *file = fopen(path, "rb");
    if (!file) perror(path), exit(1);
    size_t size = fread(room + 1, 1, sizeof room - 1, file), count = 0;
    fclose(file);
    for (size_t at = 0; at + CQ_METADATA <= size && count < MOST_CQ_TENSORS; at += CQ_ALIGNMENT) {
        uint8_t *header = room + 1 + at;
        if (memcmp(header, "QNCQ", 4)) continue;
        size_t metadata = (field(header, 60) + CQ_ALIGNMENT - 1) / CQ_ALIGNMENT * CQ_ALIGNMENT;
        tensors[count++] =
            (CqTensor){header, CQ_METADATA + metadata + field(header, 52), field(header, 16), field(header, 24)};
    }
    return count;
}
