#include "options.h"

#include "text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *operands, *help;
} commands[] = {
    [RUN] = {"run", "CONFIG -o OUT.zarr", "Run a configuration and write its result."},
    [CHECK] = {"check", "CONFIG", "Check a configuration and tell its size, without running it."},
    [VERIFY] = {"verify", "CONFIG", "Tell whether the tick is short enough, and float32 enough."},
    [SCHEMA] = {"schema", "[NAME]", "Print a JSON Schema: config, options or description."},
    [MODELS] = {"models", "[NAME]", "List the catalogue's models, or print one."},
    [DEVICES] = {"devices", "", "List the devices that can run a batch."},
};

typedef enum Flag {
    OUTPUT,
    CSV,
    SET,
    DURATION,
    SHARD,
    RESUME,
    OVERWRITE,
    CHECKPOINT_EVERY,
    DEVICE,
    THREADS,
    MEMORY_LIMIT,
    CACHE_DIR,
    DUMP_DIR,
    PROGRESS,
    JSON,
    QUIET,
    HELP,
    FLAG_COUNT
} Flag;

enum {
    IN_RUN = 1 << RUN,
    IN_CHECK = 1 << CHECK,
    IN_VERIFY = 1 << VERIFY,
    WITH_CONFIG = IN_RUN | IN_CHECK | IN_VERIFY,
    IN_ALL = ~0
};

static const struct {
    const char *name, *letter, *value;
    int commands;
    const char *help;
} flags[FLAG_COUNT] = {
    [OUTPUT] = {"--output", "-o", "OUT.zarr", IN_RUN, "the result, a Zarr store"},
    [CSV] = {"--csv", NULL, "FILE", IN_RUN, "also a table, a row a simulation; - prints it"},
    [SET] = {"--set", NULL, "NAME=VALUE", WITH_CONFIG, "change cell.g_na, dt, seed...; may repeat"},
    [DURATION] = {"--duration", NULL, "T", WITH_CONFIG, "how long to simulate, in the unit of dt"},
    [SHARD] = {"--shard", NULL, "I/N", IN_RUN | IN_CHECK, "take part I of N equal parts, I from 0"},
    [RESUME] = {"--resume", NULL, NULL, IN_RUN, "finish OUT.zarr, or start it if it is absent"},
    [OVERWRITE] = {"--overwrite", NULL, NULL, IN_RUN, "replace an earlier result and table"},
    [CHECKPOINT_EVERY] = {"--checkpoint-every", NULL, "S", IN_RUN,
                          "in seconds (300); 0 for only on a signal"},
    [DEVICE] = {"--device", NULL, "D", WITH_CONFIG, "auto (the default), cpu, cuda or cuda:N"},
    [THREADS] = {"--threads", NULL, "N", WITH_CONFIG, "the CPU's threads (all allowed cores)"},
    [MEMORY_LIMIT] = {"--memory-limit", NULL, "SIZE", WITH_CONFIG,
                      "such as 512M or 8G (90% of what is free)"},
    [CACHE_DIR] = {"--cache-dir", NULL, "DIR", IN_RUN | IN_VERIFY, "where compiled code is kept"},
    [DUMP_DIR] = {"--dump-dir", NULL, "DIR", IN_RUN | IN_VERIFY,
                  "write the tick and the generated source there"},
    [PROGRESS] = {"--progress", NULL, "json", IN_RUN | IN_VERIFY,
                  "progress and messages as lines of JSON"},
    [JSON] = {"--json", NULL, NULL, IN_CHECK | IN_VERIFY, "print the whole answer, as JSON"},
    [QUIET] = {"--quiet", "-q", NULL, WITH_CONFIG, "print only warnings and errors"},
    [HELP] = {"--help", "-h", NULL, IN_ALL, "print this help"},
};

static void print_overview(FILE *stream) {
    fputs("Usage: neurobatch COMMAND [OPTION]...\n"
          "Simulate many copies of a small neural network at once, on a GPU or the CPU.\n\n",
          stream);
    for (int k = 0; k < COUNT_OF(commands); k++)
        fprintf(stream, "  %-8s %s\n", commands[k].name, commands[k].help);
    fputs("\nFor example:  neurobatch run sweep.json -o sweep.zarr --csv sweep.csv\n"
          "See also 'neurobatch COMMAND --help', 'neurobatch --version' and 'man neurobatch'.\n",
          stream);
}

static bool belongs_to(Flag flag, Command command) {
    return flags[flag].commands & (1 << command);
}

static _Noreturn void print_help(Command command) {
    printf("Usage: neurobatch %s %s%s[OPTION]...\n%s\n\n", commands[command].name,
           commands[command].operands, *commands[command].operands ? " " : "",
           commands[command].help);
    for (Flag k = 0; k < FLAG_COUNT; k++) {
        if (!belongs_to(k, command))
            continue;
        int width = printf("  %2s%s %s %s", flags[k].letter ? flags[k].letter : "",
                           flags[k].letter ? "," : " ", flags[k].name,
                           flags[k].value ? flags[k].value : "");
        printf("%*s%s\n", 29 - width, "", flags[k].help);
    }
    puts("\nExit status: 0 done, 1 failed while running, 2 bad usage or input.");
    exit(EXIT_DONE);
}

static Command command_named(const char *word) {
    json_t *known = json_object();
    for (int k = 0; k < COUNT_OF(commands); k++) {
        if (same_text(word, commands[k].name)) {
            json_decref(known);
            return (Command)k;
        }
        json_object_set_new(known, commands[k].name, json_null());
    }
    Label mend = suggestion(word, known);
    refuse("unknown command '%s'%s", word,
           *mend.text ? mend.text : "; start with run, check, verify, schema, models or devices");
}

/* Abbreviations are not taken: a later flag could make them ambiguous. */
static Flag flag_named(const char *word, Command command) {
    for (Flag k = 0; k < FLAG_COUNT; k++)
        if (belongs_to(k, command) &&
            (same_text(word, flags[k].name) || same_text(word, flags[k].letter)))
            return k;
    json_t *known = json_object();
    for (Flag k = 0; k < FLAG_COUNT; k++)
        if (belongs_to(k, command))
            json_object_set_new(known, flags[k].name, json_null());
    const char *name = commands[command].name;
    Label mend = suggestion(word, known);
    if (*mend.text)
        refuse("'%s' has no option '%s'%s", name, word, mend.text);
    refuse("'%s' has no option '%s'; see 'neurobatch %s --help'", name, word, name);
}

static double read_amount(Flag flag, const char *text) {
    double number = 0;
    if (!parse_number(text, &number) || number < 0)
        refuse("%s %s: expected a number that is not negative, without a unit", flags[flag].name,
               text);
    return number;
}

static json_t *read_threads(const char *text) {
    double number = 0;
    if (!parse_number(text, &number) || number < 1 || number > 1e9 || number != floor(number))
        refuse("--threads %s: expected a whole number from 1", text);
    return json_integer((json_int_t)number);
}

/* As in GNU's tools, K and KiB are 1024 and KB is 1000. */
static json_t *read_size(const char *text) {
    static const char prefixes[] = "KMGTkmgt";
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    unit += prefix != NULL;
    bool is_decimal = strcasecmp(unit, "B") == 0;
    if (prefix)
        bytes *= pow(is_decimal ? 1000 : 1024, (double)((prefix - prefixes) % 4 + 1));
    bool is_unit = !*unit || is_decimal || (prefix && strcasecmp(unit, "iB") == 0);
    if (!is_unit || !(bytes >= 1 && bytes <= 0x1p62))
        refuse("--memory-limit %s: expected a size, such as 512M or 8G", text);
    return json_integer((json_int_t)bytes);
}

static void read_shard(Options *options, const char *text) {
    char *slash = NULL, *end = NULL;
    errno = 0;
    options->shard = strtoll(text, &slash, 10);
    if (slash != text && *slash == '/')
        options->shards = strtoll(slash + 1, &end, 10);
    if (errno || !end || *end || options->shard < 0 || options->shard >= options->shards)
        refuse("--shard %s: expected I/N with I from 0 to N - 1, such as 0/4 to 3/4", text);
}

static void read_progress(const char *text) {
    if (!same_text(text, "json"))
        refuse("--progress %s: the only choice is json; without it, a terminal gets a bar", text);
    speak_json();
}

static void pass_on(Options *options, const char *key, json_t *value) {
    if (json_object_set_new(options->library, key, value))
        refuse("the value for %s is not UTF-8", key);
}

static void take_flag(Options *options, Flag flag, const char *value) {
    switch (flag) {
    case OUTPUT: options->output = value; break;
    case CSV: options->csv = value; break;
    case SET: options->settings[options->setting_count++] = value; break;
    case DURATION: read_amount(flag, options->duration = value); break;
    case SHARD: read_shard(options, value); break;
    case RESUME: options->resume = true; break;
    case OVERWRITE: options->overwrite = true; break;
    case CHECKPOINT_EVERY:
        options->checkpoint_seconds = read_amount(flag, value);
        options->is_interval_given = true;
        break;
    case DEVICE: pass_on(options, "device", json_string(value)); break;
    case THREADS: pass_on(options, "threads", read_threads(value)); break;
    case MEMORY_LIMIT: pass_on(options, "memory_limit", read_size(value)); break;
    case CACHE_DIR: pass_on(options, "cache_dir", json_string(value)); break;
    case DUMP_DIR: pass_on(options, "dump_dir", json_string(value)); break;
    case PROGRESS: read_progress(value); break;
    case JSON: options->json = true; break;
    case QUIET: options->quiet = true; break;
    default: print_help(options->command);
    }
}

/* Takes "--flag", "--flag=VALUE" or "--flag VALUE", and tells how many words that was. */
static int read_flag(Options *options, char **words) {
    const char *equals = strchr(words[0], '=');
    char *name = formatted("%.*s", (int)strcspn(words[0], "="), words[0]);
    Flag flag = flag_named(name, options->command);
    free(name);
    if (!flags[flag].value) {
        if (equals)
            refuse("%s takes no value", flags[flag].name);
        take_flag(options, flag, "");
        return 1;
    }
    const char *value = equals ? equals + 1 : words[1];
    if (!value || !*value || (!equals && strncmp(value, "--", 2) == 0))
        refuse("%s needs a value: %s %s", flags[flag].name, flags[flag].name, flags[flag].value);
    take_flag(options, flag, value);
    return equals ? 1 : 2;
}

static _Noreturn void refuse_usage(Command command, const char *fault) {
    refuse("%s; usage: neurobatch %s %s", fault, commands[command].name,
           commands[command].operands);
}

static void read_words(Options *options, char **words) {
    for (bool takes_flags = true; *words;) {
        if (takes_flags && same_text(*words, "--")) {
            takes_flags = false;
            words++;
        } else if (takes_flags && words[0][0] == '-' && words[0][1]) {
            words += read_flag(options, words);
        } else if (options->operand || !*commands[options->command].operands) {
            refuse_usage(options->command, formatted("'%s' is one word too many", *words));
        } else {
            options->operand = *words++;
        }
    }
}

static void check_usage(const Options *options) {
    if (1 << options->command & WITH_CONFIG && !options->operand)
        refuse_usage(options->command, "no configuration is named");
    if (options->command == RUN && !options->output)
        refuse_usage(RUN, "no result is named");
    if (options->resume && options->overwrite)
        refuse("--resume keeps what is there and --overwrite replaces it; give one of them");
}

Options read_options(int count, char **words) {
    if (count < 2) {
        print_overview(stderr);
        exit(EXIT_BAD_INPUT);
    }
    if (same_text(words[1], "--version") || same_text(words[1], "-V"))
        return (Options){.command = SHOW_VERSION};
    if (same_text(words[1], "--help") || same_text(words[1], "-h") || same_text(words[1], "help")) {
        if (count > 2)
            print_help(command_named(words[2]));
        print_overview(stdout);
        exit(EXIT_DONE);
    }
    Options options = {.command = command_named(words[1]),
                       .settings = (const char **)allocate(count, sizeof(char *)),
                       .checkpoint_seconds = 300,
                       .library = json_object()};
    read_words(&options, words + 2);
    check_usage(&options);
    return options;
}

void free_options(Options *options) {
    free((void *)options->settings);
    json_decref(options->library);
}
