// Written by `.ci/released record`. Never edit it: programs in use rely on every line.
#include <assert.h>
#include <quernel.h>
#define SAME(a, b) static_assert((a) == (b), #a)
SAME(sizeof(quernel_status), sizeof(int));
SAME(QUERNEL_STATUS_OK, 0); quernel_status use_QUERNEL_STATUS_OK = QUERNEL_STATUS_OK;
SAME(QUERNEL_STATUS_NULL_POINTER, 1); quernel_status use_QUERNEL_STATUS_NULL_POINTER = QUERNEL_STATUS_NULL_POINTER;
SAME(QUERNEL_STATUS_MISALIGNED, 2); quernel_status use_QUERNEL_STATUS_MISALIGNED = QUERNEL_STATUS_MISALIGNED;
SAME(QUERNEL_STATUS_OVERLAP, 3); quernel_status use_QUERNEL_STATUS_OVERLAP = QUERNEL_STATUS_OVERLAP;
SAME(QUERNEL_STATUS_UNSUPPORTED_TYPE, 4); quernel_status use_QUERNEL_STATUS_UNSUPPORTED_TYPE = QUERNEL_STATUS_UNSUPPORTED_TYPE;
SAME(QUERNEL_STATUS_WRONG_SIZE, 5); quernel_status use_QUERNEL_STATUS_WRONG_SIZE = QUERNEL_STATUS_WRONG_SIZE;
SAME(QUERNEL_STATUS_PARTIAL_BLOCK, 6); quernel_status use_QUERNEL_STATUS_PARTIAL_BLOCK = QUERNEL_STATUS_PARTIAL_BLOCK;
SAME(QUERNEL_STATUS_WRONG_ROWS, 7); quernel_status use_QUERNEL_STATUS_WRONG_ROWS = QUERNEL_STATUS_WRONG_ROWS;
SAME(QUERNEL_STATUS_WRONG_ACTIVATIONS, 8); quernel_status use_QUERNEL_STATUS_WRONG_ACTIVATIONS = QUERNEL_STATUS_WRONG_ACTIVATIONS;
SAME(QUERNEL_STATUS_BAD_CQ_TENSOR, 9); quernel_status use_QUERNEL_STATUS_BAD_CQ_TENSOR = QUERNEL_STATUS_BAD_CQ_TENSOR;
struct released_quernel_cq_shape { size_t rows; size_t columns; uint32_t bits; };
SAME(sizeof(quernel_cq_shape), sizeof(struct released_quernel_cq_shape));
SAME(offsetof(quernel_cq_shape, rows), offsetof(struct released_quernel_cq_shape, rows));
size_t *field_quernel_cq_shape_rows(quernel_cq_shape *it) { return &it->rows; }
SAME(offsetof(quernel_cq_shape, columns), offsetof(struct released_quernel_cq_shape, columns));
size_t *field_quernel_cq_shape_columns(quernel_cq_shape *it) { return &it->columns; }
SAME(offsetof(quernel_cq_shape, bits), offsetof(struct released_quernel_cq_shape, bits));
uint32_t *field_quernel_cq_shape_bits(quernel_cq_shape *it) { return &it->bits; }
const char *(*use_quernel_status_message)(uint32_t status) = quernel_status_message;
const char *(*use_quernel_instruction_set)(void) = quernel_instruction_set;
quernel_status (*use_quernel_find_type)(const char *name, uint32_t *type) = quernel_find_type;
quernel_status (*use_quernel_row_bytes)(uint32_t type, size_t columns, size_t *bytes) = quernel_row_bytes;
quernel_status (*use_quernel_activation_bytes)(uint32_t type, size_t columns, size_t tokens, size_t *bytes) = quernel_activation_bytes;
quernel_status (*use_quernel_decode)(uint32_t type, const uint8_t *weights, size_t weights_len, float *out, size_t out_len) = quernel_decode;
quernel_status (*use_quernel_quantize_activations)(uint32_t type, const float *values, size_t values_len, size_t columns, uint8_t *activations, size_t activations_len) = quernel_quantize_activations;
quernel_status (*use_quernel_multiply)(uint32_t type, const uint8_t *weights, size_t weights_len, size_t rows, size_t columns, size_t first_row, size_t row_count, const uint8_t *activations, size_t activations_len, float *out, size_t out_len) = quernel_multiply;
quernel_status (*use_quernel_cq_describe)(const uint8_t *tensor, size_t tensor_len, quernel_cq_shape *shape) = quernel_cq_describe;
quernel_status (*use_quernel_cq_activation_bytes)(const uint8_t *tensor, size_t tensor_len, size_t tokens, size_t *bytes) = quernel_cq_activation_bytes;
quernel_status (*use_quernel_cq_decode_row)(const uint8_t *tensor, size_t tensor_len, size_t row, float *out, size_t out_len) = quernel_cq_decode_row;
quernel_status (*use_quernel_cq_quantize_activations)(const uint8_t *tensor, size_t tensor_len, const float *values, size_t values_len, uint8_t *activations, size_t activations_len) = quernel_cq_quantize_activations;
quernel_status (*use_quernel_cq_multiply)(const uint8_t *tensor, size_t tensor_len, size_t first_row, size_t row_count, const uint8_t *activations, size_t activations_len, float *out, size_t out_len) = quernel_cq_multiply;
int main(void) { return 0; }
