#include "tests/support/networks.h"

#include "core/base/hash.h"
#include "tests/support/host.h"

#include <stdio.h>

typedef struct Builder {
    Text text;
    uint64_t stream;
    int sizes[3], populations, projections;
} Builder;

int pick(uint64_t *stream, int count) {
    *stream = hash_mix(*stream);
    return (int)(*stream % (uint64_t)count);
}

void add_seeded_test(const char *name, void (*body)(int), int first, int stop) {
    sscanf(setting("NEUROBATCH_TEST_SEEDS", ""), "%d %d", &first, &stop);
    add_test(name, body, first, stop);
}

/* The emulating library takes `auto` for the plain CPU. */
const char *cpu_options(void) {
    return json_text("{'device': '%s'}", on_gpu() ? "cpu" : "auto");
}

#define ONE_OF(builder, choices) (choices)[pick(&(builder)->stream, COUNT_OF(choices))]

static void add_population(Builder *b, int k) {
    static const int sizes[] = {1, 2, 3, 7, 31, 32, 33, 100, 257};
    static const char *const dynamics[] = {
        "'dv/dt = (drive - v + g + i_syn + wave) / tau + 0.2 * xi'],"
        "'on_tick': ['g += 0.05 * poisson(3 * dt)'],"
        "'spike': {'when': 'v > 1', 'reset': ['v = 0.2'], 'refractory': 'tau / 4', 'hold': ['v']}",
        "'dv/dt = (drive + sin(v) / 2 + g + i_syn + normal(0, 0.3)) / tau'],"
        "'precise': ['v', 'g'], 'spike': {'when': 'v >= 1', 'reset': ['over = min(v - 1, 1)', 'v = "
        "uniform(0, 0.3)', 'g -= over / 9', 'g -= "
        "0.1']}",
        "'m = (v - 0.5) / (1 - exp(-(v - 0.5) * 4))',"
        "'dv/dt = 3 * cos(5 * t + i) - m * v + drive * pulse(0.5, 3) + (g + i_syn) / tau'],"
        "'spike': {'onset': 'v > 0.6', 'refractory': 0.3, 'rearm': 'v < 0.4'}, 'method': "
        "'staggered'",
        "'dv/dt = drive - v + g + i_syn'], 'spike': {'times': [[0.2, 0, 0], [0, 0, 1], [0.5, 0, "
        "1], "
        "[0.6, 0, 2]], 'period': 0.7, 'train': 'gain * index(b) / 3', 'reset': ['v = 0']}",
    };
    b->sizes[k] = k && pick(&b->stream, 3) == 0 ? b->sizes[0] : ONE_OF(b, sizes);
    text_add(&b->text,
             "%s'p%d': {'size': %d, 'receives': ['i_syn', 'relayed'],"
             "'parameters': {'tau': '1 + i / N', 'drive': {'value': 'gain * uniform(1, 2)', 'per': "
             "'b'}},"
             "'state': {'v': {'value': 'uniform(0, 1)', 'per': 'simulation'}, 'g': 'v / 10'},"
             "'equations': ['out = tanh(v + relayed)', 'dg/dt = (out / 10 - g) / 2', %s}",
             k ? ", " : "", k, b->sizes[k], ONE_OF(b, dynamics));
}

static void add_connect(Builder *b, int from, int to) {
    static const char *const rules[] = {
        "'all'",
        "{'when': 'i != j'}",
        "{'when': 'uniform(0, 1) < 0.4', 'per': []}",
        "{'when': 'uniform(0, 1) < 0.3', 'per': 'a'}",
        "{'in_degree': 1, 'when': 'i % 3 < 2', 'per': 'b'}",
        "{'out_degree': 1, 'when': 'j % 4 < 3', 'per': 'simulation'}",
        "{'when': 'uniform(0, 1) < gain / 3', 'per': 'simulation'}"};
    int form = pick(&b->stream, 4);
    text_add(&b->text, "'from': 'p%d', 'to': 'p%d', 'connect': ", from, to);
    if (form == 0 && b->sizes[from] == b->sizes[to]) {
        text_add(&b->text, "'one_to_one'");
    } else if (form == 1) {
        text_add(&b->text, "{'pairs': [[0, 0], [0, 0]");
        for (int k = pick(&b->stream, 3 * b->sizes[to]); k > 0; k--) {
            int source = pick(&b->stream, b->sizes[from]);
            text_add(&b->text, ", [%d, %d]", source, pick(&b->stream, b->sizes[to]));
        }
        text_add(&b->text, "]}");
    } else {
        text_add(&b->text, "%s", ONE_OF(b, rules));
    }
}

static void add_projection(Builder *b, int k) {
    static const char *const delays[] = {"", "", "'delay': 0.3,",
                                         "'delay': 'lag', 'max_delay': 0.7,",
                                         "'delay': '0.1 * ((i + 2 * j) % 7)', 'max_delay': 0.6,"};
    static const char *const weights[] = {"0.3", "'cos(i + 3 * j)'",
                                          "{'value': 'normal(0, 0.5)', 'per': 'simulation'}"};
    static const char *const synapses[] = {
        "'on_pre': ['post.g += w / N_pre']",
        "'on_pre': ['post.v -= w * post.v * pre.g / N_pre', 'post.g += uniform(0, 1) / N_pre']",
        "'state': {'s': 0.5, 'trace': 0}, 'precise': ['s'], 'method': 'exact', 'equations': ['2 * "
        "dtrace/dt = "
        "-trace'],"
        "'on_pre': ['post.g += w * s / N_pre', 'trace += 0.1'], 'on_post': ['s = min(s + trace, "
        "1)']",
        "'equations': ['post.i_syn += abs(w) * (pre.v - post.v) / N_pre']",
        "'equations': ['post.i_syn += w * pre.out / pre.tau / N_pre']",
        "'state': {'s': 0}, 'equations': ['ds/dt = sigmoid(4 * pre.v) * (1 - s) - s + 0.1 * cos(s) "
        "* xi',"
        "'post.i_syn += w * s / N_pre']",
        "'state': {'s': 0.5}, 'equations': ['ds/dt = post.i_syn - s', 'post.i_syn += w * s / "
        "N_pre']",
        "'state': {'s': 1}, 'equations': ['ds/dt = sin(post.i_syn) - s', 'post.i_syn += s / "
        "N_pre'],"
        "'on_pre': ['post.g += post.i_syn / 10 / N_pre'], 'on_post': ['s = tanh(post.i_syn)']",
        "'state': {'s': 1}, 'on_tick': ['s += (w * pre.v * post.g - s) / N_in'],"
        "'on_pre': ['pre.g += s / N_out'], 'on_post': ['pre.v -= s / N_out', 'post.g += w / N_in']",
    };
    int from = pick(&b->stream, b->populations), to = pick(&b->stream, b->populations);
    bool relays = from < to && pick(&b->stream, 2);
    text_add(&b->text, "%s'q%d': {", k ? ", " : "", k);
    add_connect(b, from, to);
    text_add(&b->text, ", %s", ONE_OF(b, delays));
    text_add(&b->text, "'parameters': {'w': %s},", ONE_OF(b, weights));
    bool sets = k == 1 && pick(&b->stream, 3) == 0; /* only one projection may */
    text_add(&b->text, "%s}",
             relays ? "'equations': ['post.relayed += w * pre.out / N_pre']"
             : sets ? "'on_pre': ['post.v = w * pre.v + uniform(0, 1) / 2']"
                    : ONE_OF(b, synapses));
}

static void add_outputs(Builder *b, bool has_few) {
    int last = b->populations - 1;
    text_add(&b->text, "'record': {'v': {'of': 'p0.v', 'every': 0.3}, 'spikes': {'spikes': 'p%d'}",
             last);
    if (!has_few)
        text_add(&b->text,
                 ", 'sum': {'of': 'p%d.i_syn * p%d.out', 'across': 'mean', 'from': 0.5},"
                 "'one': {'of': 'p0.out', 'neurons': [%d], 'to': 2}",
                 last, last, b->sizes[0] / 2);
    text_add(&b->text,
             "}, 'measure': {'spread': {'of': 'p%d.v', 'stat': 'std'},"
             "'count': {'spikes': 'p0', 'stat': 'count'}",
             last);
    if (!has_few)
        text_add(&b->text,
                 ", 'peak': {'of': 'p0.g + p0.i_syn', 'stat': 'max', 'every': 0.2},"
                 "'weight': {'of': 'q0.w * t', 'across': 'sum', 'stat': 'mean'},"
                 "'all': {'spikes': 'p%d', 'stat': 'count', 'across': 'sum'},"
                 "'high': {'of': 'p0.v', 'when': 'p0.v > 0.5', 'stat': 'std'},"
                 "'end': {'of': 'p0.i_syn', 'stat': 'final'},"
                 "'trough': {'spikes': 'p0', 'of': 'p0.v', 'stat': 'trough'},"
                 "'width': {'spikes': 'p0', 'of': 'p0.v', 'stat': 'half_width', 'level': 0.5},"
                 "'cv': {'spikes': 'p%d', 'stat': 'isi_mean'},"
                 "'phase': {'spikes': 'p0', 'stat': 'burst_phase', 'gap': 0.2, 'reference': 0}",
                 last, last);
    text_add(&b->text, "}");
}

/* `pairs` has an old text, its replacement, and so on, up to a NULL. */
static const char *replaced(const char *text, const char *const *pairs) {
    for (; *pairs; pairs += 2) {
        Text result = {.arena = test_arena};
        for (const char *at = NULL; (at = strstr(text, pairs[0])); text = at + strlen(pairs[0]))
            text_add(&result, "%.*s%s", (int)(at - text), text, pairs[1]);
        text = formatted(test_arena, "%s%s", text_string(&result), text);
    }
    return text;
}

const char *renamed(const char *text) {
    return replaced(text, (const char *[]){"p0", "z", "p1", "y", "p2", "x", "q0", "qz", "q1", "qy",
                                           "q2", "qx", "q3", "qw", NULL});
}

static const char *without_draws(const char *text) {
    static const char *const pairs[] = {"uniform(0, 1) <",
                                        "(7 * i + 3 * j) % 10 / 10 <",
                                        "'in_degree': 1,",
                                        "",
                                        "'out_degree': 1,",
                                        "",
                                        "uniform(0, 1)",
                                        "abs(sin(7 * i))",
                                        "uniform(1, 2)",
                                        "(1 + abs(sin(i + index(b))))",
                                        "uniform(0, 0.3)",
                                        "0.1",
                                        "normal(0, 0.3)",
                                        "0",
                                        "normal(0, 0.5)",
                                        "sin(i - j)",
                                        "poisson(3 * dt)",
                                        "0.3",
                                        "* xi",
                                        "* 0",
                                        NULL};
    return replaced(text, pairs);
}

/* Consecutive seeds go through every method and every kind of team. */
const char *random_network(Variant variant) {
    static const char *const methods[] = {"euler", "exp_euler", "rk2", "rk4", "rosenbrock"};
    static const int teams[] = {32, 1, 4, 96, 16, 1024, 2, 256, 8, 64, 0};
    Builder b = {.text = {.arena = test_arena}, .stream = (uint64_t)variant.seed};
    int team = teams[variant.seed % COUNT_OF(teams)];
    b.populations = 1 + pick(&b.stream, COUNT_OF(b.sizes));
    b.projections = 1 + pick(&b.stream, 4);
    text_add(
        &b.text,
        "{'version': 1, 'dt': 0.1, 'seed': %d, 'method': '%s', 'precision': 'float%d',"
        "'noise': {'generator': '%s', 'calculus': 'stratonovich'}, 'compiler': {'optimize': %s%s},"
        "'parameters': {'gain': 1, 'lag': '0.1 * index(b)'},"
        "'inputs': {'wave': {'values': [0, 1, -0.5], 'dt': 0.7, 'interpolate': 'linear',"
        "'after': 'repeat'}},"
        "'batch': [{'axis': 'a', 'set': {'gain': [1, 1.5, 2]}}, {'axis': 'b', 'count': 7}],",
        variant.seed, methods[variant.seed % COUNT_OF(methods)], variant.is_float64 ? 64 : 32,
        pick(&b.stream, 4) ? "philox" : "ranlux", variant.is_plain ? "false" : "true",
        team ? formatted(test_arena, ", 'team': %d", team) : "");
    if (variant.selection)
        text_add(&b.text, "%s,", variant.selection);
    text_add(&b.text, "'populations': {");
    for (int k = 0; k < b.populations; k++)
        add_population(&b, k);
    text_add(&b.text, "}, 'projections': {");
    for (int k = 0; k < b.projections; k++)
        add_projection(&b, k);
    text_add(&b.text, "},");
    add_outputs(&b, variant.has_few_outputs);
    const char *text = text_string(&b.text);
    text = variant.has_no_draws ? without_draws(text) : text;
    return json_text("%s}", variant.is_renamed ? renamed(text) : text);
}
