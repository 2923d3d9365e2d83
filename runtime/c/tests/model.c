// Tries every function as a C program would, beside the kernels' library.
//
//   model MODEL PROMPT SEED MAX_TOKENS FOLDER
//
// It writes `text`, `ids`, `logits` and `vectors` in FOLDER, to be compared with the command's.
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "quernel.h"
#include "quernel_model.h"

#define CHECK(fact) ((fact) ? (void)0 : fail(__LINE__, #fact))
#define OK(call) CHECK((call) == QUERNEL_RESULT_OK)
#define FAILS(call, result, words) CHECK((call) == QUERNEL_RESULT_##result && strstr(quernel_last_error(), words))

static quernel_model *model;
static quernel_model_info info;
static quernel_message question = {"user", NULL};
static char seeded[100];

static void fail(int line, const char *fact) {
    fprintf(stderr, "line %d: not %s\nthe last error: %s\n", line, fact, quernel_last_error());
    exit(1);
}

static void save(const char *name, const void *data, size_t size) {
    FILE *file = fopen(name, "wb");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

typedef struct {
    char text[8192], end[16];
    size_t len, tokens;
} answer;

static quernel_reply *start(const char *options) {
    quernel_reply *reply;
    OK(quernel_model_chat(model, &question, 1, options, &reply));
    return reply;
}

static answer finish(quernel_reply *reply) {
    answer whole = {0};
    quernel_piece piece;
    for (OK(quernel_reply_next(reply, &piece)); piece.kind != QUERNEL_PIECE_KIND_END; OK(quernel_reply_next(reply, &piece))) {
        CHECK(piece.kind == QUERNEL_PIECE_KIND_TEXT && piece.len > 0 && piece.text[piece.len] == 0);
        CHECK(whole.len + piece.len < sizeof whole.text);
        memcpy(whole.text + whole.len, piece.text, piece.len);
        whole.len += piece.len;
    }
    OK(quernel_reply_next(reply, &piece));
    CHECK(piece.kind == QUERNEL_PIECE_KIND_END);
    snprintf(whole.end, sizeof whole.end, "%s", piece.text);
    whole.tokens = piece.tokens;
    quernel_reply_free(reply);
    return whole;
}

static answer expected;

static void *answer_as_expected(void *unused) {
    CHECK(*quernel_last_error() == 0);
    CHECK(strcmp(finish(start(seeded)).text, expected.text) == 0);
    return unused;
}

static void opening(const char *path, const char *program) {
    quernel_model *other = (quernel_model *)&other;
    FAILS(quernel_model_open("./absent.gguf", NULL, &other), NOT_FOUND, "absent.gguf");
    CHECK(other == NULL);
    FAILS(quernel_model_open(program, NULL, &other), BAD_MODEL, program);
    FAILS(quernel_model_open(NULL, NULL, &other), INVALID, "`name` is null");
    FAILS(quernel_model_open(path, NULL, NULL), INVALID, "`model` is null");
    FAILS(quernel_model_open(path, "{", &other), INVALID, "not valid JSON");
    FAILS(quernel_model_open(path, "{\"thread\": 1}", &other), INVALID, "`thread`");
    quernel_model_close(NULL), quernel_model_cancel(NULL), quernel_reply_free(NULL), quernel_reply_cancel(NULL);
}

static void numbers(void) {
    size_t count, len;
    OK(quernel_model_tokenize(model, question.content, false, NULL, 0, &count));
    uint32_t *ids = malloc(count * sizeof *ids);
    FAILS(quernel_model_tokenize(model, question.content, false, ids, count - 1, &len), INVALID, "has room for");
    CHECK(len == count);
    OK(quernel_model_tokenize(model, question.content, false, ids, count, &count));
    FAILS(quernel_model_tokenize(model, "\xff", false, ids, count, &len), INVALID, "not UTF-8");
    save("ids", ids, count * sizeof *ids);

    OK(quernel_model_detokenize(model, ids, count, NULL, 0, &len));
    char *text = malloc(len + 1);
    FAILS(quernel_model_detokenize(model, ids, count, text, len, &len), INVALID, "has room for");
    OK(quernel_model_detokenize(model, ids, count, text, len + 1, &len));
    CHECK(strcmp(text, question.content) == 0);

    len = count * info.vocabulary;
    float *logits = malloc(len * sizeof *logits), *vectors = malloc(2 * info.width * sizeof *vectors);
    FAILS(quernel_model_logits(model, ids, count, logits, len - 1), INVALID, "has room for");
    FAILS(quernel_model_logits(model, NULL, 0, logits, len), INVALID, "no tokens");
    FAILS(quernel_model_logits(model, &(uint32_t){info.vocabulary}, 1, logits, len), INVALID, "out of range");
    OK(quernel_model_logits(model, ids, count, logits, len));
    save("logits", logits, len * sizeof *logits);

    const char *texts[] = {question.content, "Hello", NULL};
    FAILS(quernel_model_embed(model, texts, 3, false, vectors, 2 * info.width), INVALID, "`texts[2]` is null");
    FAILS(quernel_model_embed(model, texts, 2, false, vectors, info.width), INVALID, "has room for");
    FAILS(quernel_model_rerank(model, "Hello", texts, 2, false, vectors), UNSUPPORTED, "not a cross-encoder");
    OK(quernel_model_embed(model, texts, 2, false, vectors, 2 * info.width));
    save("vectors", vectors, 2 * info.width * sizeof *vectors);
    free(ids), free(text), free(logits), free(vectors);
}

static void chatting(void) {
    answer json = finish(start("{\"schema\": {\"enum\": [\"red\", \"blue\"]}, \"seed\": 1}"));
    CHECK(strcmp(json.end, "stop") == 0 && (strstr(json.text, "\"red\"") || strstr(json.text, "\"blue\"")));
    CHECK(finish(start("{\"max_tokens\": 1}")).tokens == 1);

    quernel_reply *reply;
    char *words = calloc(8 * info.context + 1, 1);
    for (size_t at = 0; at < 8 * info.context; at += 2) memcpy(words + at, "7 ", 2);
    FAILS(quernel_model_chat(model, &(quernel_message){"user", words}, 1, NULL, &reply), CONTEXT_FULL, "do not fit");
    CHECK(reply == NULL);
    free(words);
    FAILS(quernel_model_chat(model, &(quernel_message){"owl", "Hi"}, 1, NULL, &reply), INVALID, "messages[0].role");
    FAILS(quernel_model_chat(model, &question, 1, "{\"messages\": []}", &reply), INVALID, "both");
    FAILS(quernel_model_chat(model, &question, 1, "{\"schema\": {\"type\": 3}}", &reply), INVALID, "constraint");
    FAILS(quernel_model_chat(model, NULL, 0, NULL, &reply), INVALID, "`messages` is required");
    OK(quernel_model_chat(model, NULL, 0, "{\"prompt\": \"Once\", \"max_tokens\": 1}", &reply));
    CHECK(finish(reply).tokens == 1);
}

static atomic_bool is_done;

static void *keep_cancelling(void *unused) {
    while (!is_done) quernel_model_cancel(model);
    return unused;
}

static void cancelling(void) {
    quernel_reply *first = start(seeded), *second = start(seeded), *third = start(seeded);
    quernel_reply_cancel(first);
    CHECK(strcmp(finish(first).end, "cancelled") == 0);
    CHECK(strcmp(finish(second).text, expected.text) == 0);
    quernel_model_cancel(model);
    quernel_reply *later = start(seeded);
    CHECK(strcmp(finish(third).end, "cancelled") == 0);
    CHECK(strcmp(finish(later).text, expected.text) == 0);

    pthread_t other;
    uint32_t ids[64] = {0};
    float *logits = malloc(64 * info.vocabulary * sizeof *logits);
    quernel_result result;
    CHECK(pthread_create(&other, NULL, keep_cancelling, NULL) == 0);
    do result = quernel_model_logits(model, ids, 64, logits, 64 * info.vocabulary);
    while (result == QUERNEL_RESULT_OK);
    is_done = true;
    CHECK(pthread_join(other, NULL) == 0 && result == QUERNEL_RESULT_CANCELLED);
    free(logits);
}

static void sharing(void) {
    pthread_t threads[3];
    for (int n = 0; n < 3; n++) CHECK(pthread_create(&threads[n], NULL, answer_as_expected, NULL) == 0);
    for (int n = 0; n < 3; n++) CHECK(pthread_join(threads[n], NULL) == 0);
}

int main(int count, char **arguments) {
    CHECK(count == 6 && chdir(arguments[5]) == 0);
    // A call that is never cancelled would go on for ever.
    alarm(600);
    question.content = arguments[2];
    snprintf(seeded, sizeof seeded, "{\"seed\": %s, \"max_tokens\": %s}", arguments[3], arguments[4]);
    CHECK(*quernel_instruction_set() != 0);

    opening(arguments[1], arguments[0]);
    OK(quernel_model_open(arguments[1], "{\"threads\": 2, \"context\": 128, \"batch\": 8}", &model));
    OK(quernel_model_describe(model, &info));
    CHECK(info.context == 128);
    expected = finish(start(seeded));
    save("text", expected.text, expected.len);
    numbers();
    chatting();
    cancelling();
    sharing();

    quernel_reply *orphan = start(seeded);
    quernel_reply_free(start(seeded));
    quernel_model_close(model);
    CHECK(strcmp(finish(orphan).text, expected.text) == 0);
    return 0;
}
