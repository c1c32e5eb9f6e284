/* libFuzzer's target for whole configurations. */
#include "tests/fuzz/fuzz.h"

int fuzz_config(const uint8_t *bytes, size_t count) {
    char *text = strndup((const char *)bytes, count);
    try_configuration(text);
    free(text);
    return 0;
}

size_t mutate_config(uint8_t *bytes, size_t count, size_t capacity, unsigned seed) {
    uint64_t random = seed;
    json_t *document = below(&random, 8) ? json_loadb((char *)bytes, count, 0, NULL) : NULL;
    if (!document)
        return LLVMFuzzerMutate(bytes, count, capacity);
    Arena arena = {0};
    change_document(&arena, &random, document, everything());
    char *text = json_dumps(document, JSON_COMPACT);
    if (strlen(text) <= capacity)
        memcpy(bytes, text, count = strlen(text));
    free(text);
    json_decref(document);
    arena_free(&arena);
    return count;
}
