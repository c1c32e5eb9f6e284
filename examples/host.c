/* A whole host: the spikes of three Hodgkin-Huxley neurons in one second.
 *     cc host.c $(pkg-config --cflags neurobatch) -ldl -o host && ./host libneurobatch.so.1 */
#include <dlfcn.h>
#include <neurobatch.h>
#include <stdio.h>

#define NB(name) ((__typeof__(nb_##name) *)dlsym(plugin, "nb_" #name))

static const char config[] =
    "{\"version\": 1, \"dt\": 0.01, \"method\": \"rk4\","
    " \"populations\": {\"cell\": {\"model\": \"hodgkin_huxley\"}},"
    " \"batch\": [{\"axis\": \"current\", \"set\": {\"cell.i_ext\": [0, 10, 20]}}],"
    " \"measure\": {\"count\": {\"spikes\": \"cell\", \"stat\": \"count\"}}}";

int main(int argc, char **argv) {
    void *plugin = dlopen(argc > 1 ? argv[1] : "libneurobatch.so.1", RTLD_NOW);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    nb_batch *batch = NULL;
    double count[3] = {0};
    nb_array into = {count, NB_FLOAT64, NB_HOST, 2, {3, 1}};
    int failed = NB(init)(NB_ABI, NULL, &batch) || NB(configure)(batch, config) ||
                 NB(step)(batch, 100000, NULL) || NB(get)(batch, "count", &into);
    if (failed)
        fprintf(stderr, "%s\n", NB(error)(batch));
    else
        printf("%g %g %g spikes\n", count[0], count[1], count[2]);
    NB(finalize)(batch);
    return failed;
}
