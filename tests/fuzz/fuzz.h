/* libFuzzer's targets, which abort where a promise is broken. When fuzz_NAME.c is built as a
 * fuzzer, the Makefile gives its functions libFuzzer's names; replay.c calls them by these. */
#ifndef NB_TESTS_FUZZ_FUZZ_H
#define NB_TESTS_FUZZ_FUZZ_H

#include "core/base/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

typedef int FuzzTarget(const uint8_t *bytes, size_t count);
FuzzTarget fuzz_checkpoint, fuzz_config, fuzz_data, fuzz_expression;

/* Changes the bytes in place, and gives their new count. */
typedef size_t Mutator(uint8_t *bytes, size_t count, size_t capacity, unsigned seed);
Mutator mutate_config, mutate_expression;

/* libFuzzer's own, for damage at the level of bytes; replay.c has a stand-in. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t count, size_t capacity);

#define REQUIRE(promise)                                                                           \
    ((promise) ? (void)0 : (fprintf(stderr, "%s: not so: %s\n", __FILE__, #promise), abort()))

/* trial.c: one batch on the CPU serves all inputs. It opens no files. */
nb_batch *trial_batch(void);

/* A configuration with every feature, from config/everything.json. */
json_t *everything(void);

/* Plans it and, if it is accepted, prints its kernels for a CPU and a GPU. With $FUZZ_RUN set, it
 * is also compiled and run. */
void try_configuration(const char *text);

/* Steps the configured batch, and reads every array. */
void run_briefly(void);

/* How many inputs were not refused. */
extern int64_t accepted_inputs;

/* mutations.c: changes that keep the syntax, which random bytes would seldom get past. */
size_t below(uint64_t *random, size_t count);
const char *changed_expression(Arena *arena, uint64_t *random, const char *text);
void change_document(Arena *arena, uint64_t *random, json_t *document, json_t *donor);

#endif
