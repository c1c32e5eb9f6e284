#include "bench/bench.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: bench [--device D] [--threads N] [--simulations N | --scale F] [--set-json JSON]\n"
    "             [--repeats N] WORKLOAD[=SIMULATIONS]...\n"
    "Prints a line of JSON for each WORKLOAD: a name from bench/README.md, such as hh, or the\n"
    "path of a configuration with a measure named 'check'.\n"
    "--set-json replaces top-level keys. The exit status is 1 if a check was wrong.";

static double read_number(const char *option, const char *text, double least, double most) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end || !(number >= least && number <= most))
        die("--%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return number;
}

static json_t *read_changes(void) {
    json_t *changes = json_loads(optarg, 0, NULL);
    if (!json_is_object(changes))
        die("--set-json takes a JSON object, not '%s'", optarg);
    return changes;
}

static Settings read_settings(int argc, char **argv) {
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"threads", required_argument, NULL, 't'},
        {"simulations", required_argument, NULL, 'n'},
        {"scale", required_argument, NULL, 's'},
        {"set-json", required_argument, NULL, 'j'},
        {"repeats", required_argument, NULL, 'r'},
        {0},
    };
    Settings settings = {.device = "auto", .repeats = 5, .changes = need(json_object())};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        switch (option) {
        case 'd': settings.device = optarg; break;
        case 't': settings.threads = (int)read_number("threads", optarg, 1, 1024); break;
        case 'n': settings.simulations = read_number("simulations", optarg, 1, 1e12); break;
        case 's': settings.scale = read_number("scale", optarg, 1e-12, 1e6); break;
        case 'j': json_object_update_new(settings.changes, read_changes()); break;
        case 'r': settings.repeats = (int)read_number("repeats", optarg, 1, 1e4); break;
        default: die("%s", usage);
        }
    if (optind == argc || (settings.simulations && settings.scale))
        die("%s", usage);
    return settings;
}

static json_t *measure_word(Settings settings, char *word) {
    char *size = strrchr(word, '=');
    if (size) {
        *size = 0;
        settings.simulations = read_number("simulations", size + 1, 1, 1e12);
        settings.scale = 0;
    }
    return measure_workload(&settings, word);
}

int main(int argc, char **argv) {
    Settings settings = read_settings(argc, argv);
    load_library();
    bool wrong = false;
    for (int k = optind; k < argc; k++) {
        json_t *figures = measure_word(settings, argv[k]);
        wrong |= json_is_false(json_object_get(figures, "right"));
        json_dumpf(figures, stdout, JSON_REAL_PRECISION(5));
        putchar('\n');
        fflush(stdout);
        json_decref(figures);
    }
    json_decref(settings.changes);
    return wrong;
}
