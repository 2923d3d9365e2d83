// Written by `.ci/released record`. Never edit it: programs in use rely on every line.
#include <assert.h>
#include <quernel_model.h>
#define SAME(a, b) static_assert((a) == (b), #a)
SAME(sizeof(quernel_result), sizeof(int));
SAME(QUERNEL_RESULT_OK, 0); quernel_result use_QUERNEL_RESULT_OK = QUERNEL_RESULT_OK;
SAME(QUERNEL_RESULT_INVALID, 1); quernel_result use_QUERNEL_RESULT_INVALID = QUERNEL_RESULT_INVALID;
SAME(QUERNEL_RESULT_NOT_FOUND, 2); quernel_result use_QUERNEL_RESULT_NOT_FOUND = QUERNEL_RESULT_NOT_FOUND;
SAME(QUERNEL_RESULT_IO, 3); quernel_result use_QUERNEL_RESULT_IO = QUERNEL_RESULT_IO;
SAME(QUERNEL_RESULT_NETWORK, 4); quernel_result use_QUERNEL_RESULT_NETWORK = QUERNEL_RESULT_NETWORK;
SAME(QUERNEL_RESULT_BAD_MODEL, 5); quernel_result use_QUERNEL_RESULT_BAD_MODEL = QUERNEL_RESULT_BAD_MODEL;
SAME(QUERNEL_RESULT_UNSUPPORTED, 6); quernel_result use_QUERNEL_RESULT_UNSUPPORTED = QUERNEL_RESULT_UNSUPPORTED;
SAME(QUERNEL_RESULT_CONTEXT_FULL, 7); quernel_result use_QUERNEL_RESULT_CONTEXT_FULL = QUERNEL_RESULT_CONTEXT_FULL;
SAME(QUERNEL_RESULT_OUT_OF_MEMORY, 8); quernel_result use_QUERNEL_RESULT_OUT_OF_MEMORY = QUERNEL_RESULT_OUT_OF_MEMORY;
SAME(QUERNEL_RESULT_CANCELLED, 9); quernel_result use_QUERNEL_RESULT_CANCELLED = QUERNEL_RESULT_CANCELLED;
SAME(QUERNEL_RESULT_INTERNAL, 10); quernel_result use_QUERNEL_RESULT_INTERNAL = QUERNEL_RESULT_INTERNAL;
SAME(sizeof(quernel_piece_kind), sizeof(int));
SAME(QUERNEL_PIECE_KIND_END, 0); quernel_piece_kind use_QUERNEL_PIECE_KIND_END = QUERNEL_PIECE_KIND_END;
SAME(QUERNEL_PIECE_KIND_TEXT, 1); quernel_piece_kind use_QUERNEL_PIECE_KIND_TEXT = QUERNEL_PIECE_KIND_TEXT;
SAME(QUERNEL_PIECE_KIND_REASONING, 2); quernel_piece_kind use_QUERNEL_PIECE_KIND_REASONING = QUERNEL_PIECE_KIND_REASONING;
SAME(QUERNEL_PIECE_KIND_TOOL_CALL, 3); quernel_piece_kind use_QUERNEL_PIECE_KIND_TOOL_CALL = QUERNEL_PIECE_KIND_TOOL_CALL;
quernel_model *use_quernel_model;
quernel_reply *use_quernel_reply;
struct released_quernel_model_info { size_t vocabulary; size_t width; size_t context; };
SAME(sizeof(quernel_model_info), sizeof(struct released_quernel_model_info));
SAME(offsetof(quernel_model_info, vocabulary), offsetof(struct released_quernel_model_info, vocabulary));
size_t *field_quernel_model_info_vocabulary(quernel_model_info *it) { return &it->vocabulary; }
SAME(offsetof(quernel_model_info, width), offsetof(struct released_quernel_model_info, width));
size_t *field_quernel_model_info_width(quernel_model_info *it) { return &it->width; }
SAME(offsetof(quernel_model_info, context), offsetof(struct released_quernel_model_info, context));
size_t *field_quernel_model_info_context(quernel_model_info *it) { return &it->context; }
struct released_quernel_message { const char *role; const char *content; };
SAME(sizeof(quernel_message), sizeof(struct released_quernel_message));
SAME(offsetof(quernel_message, role), offsetof(struct released_quernel_message, role));
const char **field_quernel_message_role(quernel_message *it) { return &it->role; }
SAME(offsetof(quernel_message, content), offsetof(struct released_quernel_message, content));
const char **field_quernel_message_content(quernel_message *it) { return &it->content; }
struct released_quernel_piece { quernel_piece_kind kind; const char *text; size_t len; size_t tokens; };
SAME(sizeof(quernel_piece), sizeof(struct released_quernel_piece));
SAME(offsetof(quernel_piece, kind), offsetof(struct released_quernel_piece, kind));
quernel_piece_kind *field_quernel_piece_kind(quernel_piece *it) { return &it->kind; }
SAME(offsetof(quernel_piece, text), offsetof(struct released_quernel_piece, text));
const char **field_quernel_piece_text(quernel_piece *it) { return &it->text; }
SAME(offsetof(quernel_piece, len), offsetof(struct released_quernel_piece, len));
size_t *field_quernel_piece_len(quernel_piece *it) { return &it->len; }
SAME(offsetof(quernel_piece, tokens), offsetof(struct released_quernel_piece, tokens));
size_t *field_quernel_piece_tokens(quernel_piece *it) { return &it->tokens; }
quernel_result (*use_quernel_model_open)(const char *name, const char *options, quernel_model **model) = quernel_model_open;
void (*use_quernel_model_close)(quernel_model *model) = quernel_model_close;
quernel_result (*use_quernel_model_describe)(const quernel_model *model, quernel_model_info *info) = quernel_model_describe;
void (*use_quernel_model_cancel)(const quernel_model *model) = quernel_model_cancel;
quernel_result (*use_quernel_model_tokenize)(const quernel_model *model, const char *text, bool special, uint32_t *ids, size_t capacity, size_t *count) = quernel_model_tokenize;
quernel_result (*use_quernel_model_detokenize)(const quernel_model *model, const uint32_t *ids, size_t count, char *text, size_t capacity, size_t *len) = quernel_model_detokenize;
quernel_result (*use_quernel_model_logits)(const quernel_model *model, const uint32_t *ids, size_t count, float *logits, size_t capacity) = quernel_model_logits;
quernel_result (*use_quernel_model_embed)(const quernel_model *model, const char *const *texts, size_t count, bool truncate, float *vectors, size_t capacity) = quernel_model_embed;
quernel_result (*use_quernel_model_rerank)(const quernel_model *model, const char *query, const char *const *texts, size_t count, bool truncate, float *scores) = quernel_model_rerank;
const char *(*use_quernel_last_error)(void) = quernel_last_error;
quernel_result (*use_quernel_model_chat)(const quernel_model *model, const quernel_message *messages, size_t count, const char *options, quernel_reply **reply) = quernel_model_chat;
quernel_result (*use_quernel_reply_next)(quernel_reply *reply, quernel_piece *piece) = quernel_reply_next;
void (*use_quernel_reply_cancel)(const quernel_reply *reply) = quernel_reply_cancel;
void (*use_quernel_reply_free)(quernel_reply *reply) = quernel_reply_free;
int main(void) { return 0; }
