/* `neurobatch schema`, `models` and `devices`: what the library and the machine offer. */
#include "commands.h"
#include "library.h"
#include "summary.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

void schema_command(const Options *options) {
    const char *name = options->operand ? options->operand : "config";
    const char *text = same_text(name, "models") ? NULL : nb.schema(name);
    if (!text)
        refuse("unknown schema '%s'; choose from: config, options, description", name);
    fputs(text, stdout);
}

/* Up to the first full stop that is outside brackets. */
static int first_sentence_length(const char *text) {
    int length = 0;
    for (int depth = 0; text[length]; length++) {
        depth += (text[length] == '(') - (text[length] == ')');
        if (!depth && strncmp(text + length, ". ", 2) == 0)
            return length + 1;
    }
    return length;
}

static void list_models(json_t *catalogue) {
    const char *name = NULL;
    json_t *model = NULL;
    int width = 0;
    json_object_foreach (catalogue, name, model)
        width = (int)max64(width, (int64_t)strlen(name));
    json_object_foreach (catalogue, name, model) {
        const char *about = text_at(model, "description") ? text_at(model, "description") : "";
        printf("%-*s  %.*s\n", width, name, first_sentence_length(about), about);
    }
}

void models_command(const Options *options) {
    json_t *catalogue = library_json(nb.schema("models"));
    const char *name = options->operand;
    if (!name) {
        list_models(catalogue);
    } else if (json_object_get(catalogue, name)) {
        char *text = exact_json(json_object_get(catalogue, name), JSON_INDENT(2));
        puts(text);
        free(text);
    } else {
        Label mend = suggestion(name, catalogue);
        refuse("unknown model '%s'%s", name,
               *mend.text ? mend.text : "; 'neurobatch models' lists them");
    }
    json_decref(catalogue);
}

/* A device that cannot be opened is mentioned only if it is the first of its kind. */
static bool list_device(const char *kind, int number) {
    char *options = number < 0 ? formatted("{\"device\": \"%s\"}", kind)
                               : formatted("{\"device\": \"%s:%d\"}", kind, number);
    nb_batch *batch = NULL;
    bool is_there = nb.init(NB_ABI, options, &batch) == NB_OK;
    if (is_there) {
        json_t *description = describe(batch);
        print_device(stdout, description);
        printf(": %s usable\n",
               bytes_label((double)whole_at(json_object_get(description, "memory"), "limit")).text);
        json_decref(description);
    } else if (number <= 0) {
        printf("no %s: %s\n", number ? "CPU" : "GPU", nb.error(batch));
    }
    nb.finalize(batch);
    free(options);
    return is_there;
}

void devices_command(const Options *options) {
    (void)options;
    list_device("cpu", -1);
    for (int number = 0; list_device("cuda", number);)
        number++;
}
