#include "plugin/spikes.h"

static int64_t words_in_tick(const Track *track) {
    return track->sample_bytes / (int64_t)sizeof(uint32_t);
}

int64_t count_spikes(const Track *track, const uint32_t *bits, int64_t ticks) {
    int64_t spikes = 0, words = ticks * words_in_tick(track);
    for (int64_t w = 0; w < words; w++)
        if (bits[w])
            spikes += __builtin_popcount(bits[w]);
    return spikes;
}

static int64_t label_at(Labels labels, int64_t position) {
    return labels.items ? labels.items[position] : labels.first + position;
}

void list_spikes(const Track *track, const uint32_t *bits, int64_t first_tick, int64_t ticks,
                 int64_t *rows) {
    int64_t words = words_in_tick(track), neurons = track->neurons.count;
    for (int64_t k = 0; words && k < ticks; k++)
        for (int64_t w = 0; w < words; w++)
            for (uint32_t left = bits[k * words + w]; left; left &= left - 1) {
                int64_t bit = w * 32 + __builtin_ctz(left);
                *rows++ = first_tick + k;
                *rows++ = label_at(track->simulations, bit / neurons);
                *rows++ = label_at(track->neurons, bit % neurons);
            }
}
