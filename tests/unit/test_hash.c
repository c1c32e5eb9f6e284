#include "core/base/hash.h"
#include "tests/support/test.h"

/* NIST's examples for FIPS 180; then hashlib's, on both sides of where the padding needs a block.
 */
static const struct {
    const char *text;
    int repeats;
    const char *digest;
} vectors[] = {
    {"", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {"abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
    {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
     "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"},
    {"aaaaaaaaaa", 100000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    {"a", 55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
    {"a", 64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
};

TEST_EACH(sha256_gives_the_published_digests, COUNT_OF(vectors)) {
    Sha256 hash;
    unsigned char digest[DIGEST_BYTES];
    sha256_start(&hash);
    for (int k = 0; k < vectors[_i].repeats; k++)
        sha256_add(&hash, vectors[_i].text, strlen(vectors[_i].text));
    sha256_finish(&hash, digest);
    Text text = {.arena = test_arena};
    for (int k = 0; k < DIGEST_BYTES; k++)
        text_add(&text, "%02x", digest[k]);
    ck_assert_str_eq(text.data, vectors[_i].digest);
}
