/* Seeded changes to expressions and to JSON documents. */
#include "core/base/hash.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>

#define ANY(random, list) (list)[below(random, COUNT_OF(list))]

/* The names are those of config/everything.json. */
// clang-format off
static const char *const atoms[] = {
    "v", "v", "u", "w", "s", "g", "tau", "rest", "gain", "level", "pre.v", "post.v", "pre.s",
    "post.rest", "pre.tau", "a.v", "a.s", "p.w", "delay", "t", "dt", "i", "j", "N", "N_post", "xi",
    "xi_a", "goal", "index(x)", "0", "1", "2", "0.5", "40", "1e308", "1e-320", "4294967296",
    "rate", "c", "m", "other", "weights"};
static const char *const forms[] = {
    "(@ + @)", "(@ - @)", "@ * @", "@ / @", "@ % @", "@^@", "-@", "(@ < @)", "(@ == @)",
    "(@ and @)", "(@ or @)", "(not @)", "exp(@)", "expm1(@)", "exprel(@)", "log(@)", "log1p(@)",
    "log10(@)", "sqrt(@)", "sin(@)", "cos(@)", "tan(@)", "sinh(@)", "cosh(@)", "tanh(@)", "abs(@)",
    "sign(@)", "floor(@)", "ceil(@)", "sigmoid(@)", "atan2(@, @)", "min(@, @)", "max(@, @)",
    "clip(@, @, @)", "where(@, @, @)", "pulse(@, @)", "every(@)", "uniform(@, @)", "normal(@, @)",
    "loguniform(@, @)", "poisson(@)", "frozen(@)", "drive[@]", "goal[@, @]",
    "@ / (1 - exp(-@ / 10))", "sum(@ * rate)", "mean(@)", "max(@)", "rate[@]", "weights[@, @]"};
static const char *const odd_values[] = {
    "0", "1", "2", "3", "-1", "0.25", "31", "33", "257", "4096", "1e9", "1099511627776", "1e17",
    "1e308", "1e-308", "[]", "[0]", "[1, 0]", "[[0, 0]]", "{}", "false", "\"all\"",
    "\"one_to_one\"", "\"simulation\"", "\"euler\"", "\"exp_euler\"", "\"rk4\"", "\"rosenbrock\"",
    "\"float64\"", "\"philox\"", "\"zero\"", "\"hold\"", "\"sum\"", "\"last\"", "\"min\"",
    "\"count\"", "\"isi_cv\"", "\"burst_spikes\"", "\"burst_period\"", "\"lif\"", "\"stdp\"",
    "\"final\"", "\"rate\"", "\"adaptation\"", "\"trough\"",
    "\"a\"", "\"b\"", "{\"pairs\": []}", "{\"when\": \"i != j\"}", "{\"file\": \"f\"}",
    "{\"value\": 1, \"per\": \"simulation\"}", "{\"logspace\": [0, 1, 2]}",
    "{\"out_degree\": 2, \"per\": []}", "{\"times\": [[0, 0]]}"};
// clang-format on

size_t below(uint64_t *random, size_t count) {
    *random = hash_mix(*random);
    return count ? *random % count : 0;
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

/* Replaces a name or a number by another, or by an operation in which it mostly stands again. */
const char *changed_expression(Arena *arena, uint64_t *random, const char *text) {
    const char *equals = strstr(text, "= "), *right = equals ? equals + 2 : text;
    const char *start = right + below(random, strlen(right));
    while (start > right && is_in_word(start[-1]))
        start--;
    while (*start && !is_in_word(*start))
        start++;
    const char *stop = start;
    while (is_in_word(*stop))
        stop++;
    Text changed = {.arena = arena};
    text_append(&changed, text, (size_t)(start - text));
    for (const char *c = below(random, 4) ? ANY(random, forms) : "@"; *c; c++)
        if (*c != '@')
            text_append(&changed, c, 1);
        else if (stop > start && below(random, 2))
            text_append(&changed, start, (size_t)(stop - start));
        else
            text_add(&changed, "%s", ANY(random, atoms));
    text_add(&changed, "%s", stop);
    return changed.data;
}

/* A member of an object, or an item of a list. */
typedef struct Slot {
    json_t *parent, *value;
    const char *key;
    size_t index;
} Slot;

typedef LIST(Slot) Slots;

static void list_slots(Arena *arena, Slots *slots, Slot slot) {
    Slot inner = {.parent = slot.value};
    if (slot.parent)
        PUSH(arena, *slots, (Slot *)memcpy(NEW(arena, Slot), &slot, sizeof slot));
    json_object_foreach (slot.value, inner.key, inner.value)
        list_slots(arena, slots, inner);
    json_array_foreach (slot.value, inner.index, inner.value)
        if (inner.index < 4)
            list_slots(arena, slots, inner);
}

static Slot any_slot(Arena *arena, uint64_t *random, json_t *document) {
    Slots slots = {0};
    list_slots(arena, &slots, (Slot){.value = document});
    return slots.count ? *slots.items[below(random, (size_t)slots.count)] : (Slot){0};
}

static void put(Slot slot, json_t *value) {
    if (slot.key)
        json_object_set_new(slot.parent, slot.key, value);
    else
        json_array_set_new(slot.parent, slot.index, value);
}

/* The donor's member goes into an object that already shares a key with its own. */
static void graft(Arena *arena, uint64_t *random, json_t *document, Slot gift) {
    for (int tries = 0; gift.key && tries < 30; tries++) {
        Slot slot = any_slot(arena, random, document);
        if (slot.key && json_object_get(gift.parent, slot.key)) {
            slot.key = gift.key;
            put(slot, json_deep_copy(gift.value));
            return;
        }
    }
}

void change_document(Arena *arena, uint64_t *random, json_t *document, json_t *donor) {
    Slot slot = any_slot(arena, random, document);
    size_t how = below(random, 8);
    if (how == 0 && slot.key)
        json_object_del(slot.parent, formatted(arena, "%s", slot.key));
    else if (how == 0)
        json_array_remove(slot.parent, slot.index);
    else if (how == 1 && !slot.key)
        json_array_append_new(slot.parent, json_deep_copy(slot.value));
    else if (how <= 3)
        graft(arena, random, document, any_slot(arena, random, how == 3 ? document : donor));
    else if (json_is_string(slot.value) && strpbrk(json_string_value(slot.value), " .("))
        put(slot, json_string(changed_expression(arena, random, json_string_value(slot.value))));
    else
        put(slot, json_loads(ANY(random, odd_values), JSON_DECODE_ANY, NULL));
}
