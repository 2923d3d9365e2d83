// Answers a question: example MODEL QUESTION [OPTIONS]

#include <quernel_model.h>
#include <stdio.h>
#include <stdlib.h>

static void check(quernel_result result) {
    if (result != QUERNEL_RESULT_OK) fprintf(stderr, "%s\n", quernel_last_error()), exit(1);
}

int main(int count, char **arguments) {
    if (count < 3) return fputs("usage: example MODEL QUESTION [OPTIONS]\n", stderr), 2;
    quernel_message question = {"user", arguments[2]};
    quernel_model *model;
    quernel_reply *reply;
    quernel_piece piece;

    check(quernel_model_open(arguments[1], NULL, &model));
    check(quernel_model_chat(model, &question, 1, arguments[3], &reply));
    do {
        check(quernel_reply_next(reply, &piece));
        if (piece.kind == QUERNEL_PIECE_KIND_TEXT) fwrite(piece.text, 1, piece.len, stdout), fflush(stdout);
    } while (piece.kind != QUERNEL_PIECE_KIND_END);
    puts("");
    quernel_reply_free(reply);
    quernel_model_close(model);
}
