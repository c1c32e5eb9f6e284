/* A neuron's synapses in one wiring, which has a word for each 32 sources and each target. */
typedef struct Partners {
    int *words;
    int sources, targets;
    bool is_outgoing;
} Partners;

FUNCTION int *word_of_pair(Partners all, int neuron, int partner) {
    return all.is_outgoing ? all.words + neuron / 32 * all.targets + partner
                           : all.words + partner / 32 * all.targets + neuron;
}

FUNCTION unsigned mask_of_pair(Partners all, int neuron, int partner) {
    return 1U << (all.is_outgoing ? neuron : partner) % 32;
}

SUBROUTINE int count_partners(int *words, int sources, int targets, bool is_outgoing, int neuron) {
    const Partners all = {words, sources, targets, is_outgoing};
    int count = 0;
    for (int n = 0; is_outgoing && n < targets; n++)
        count += (*word_of_pair(all, neuron, n) & mask_of_pair(all, neuron, n)) != 0;
    for (int n = 0; !is_outgoing && n < sources; n += 32)
        for (unsigned word = *word_of_pair(all, neuron, n); word; word &= word - 1)
            count++;
    return count;
}

/* Keeps `wanted` of the `left` partners, all subsets alike, by Vitter's algorithm A: one draw says
 * how many are passed over before the next that is kept. */
FUNCTION void sample_partners(Partners all, int neuron, int left, int wanted,
                              unsigned long long key, double stream) {
    double draw = 0, chance_of_none = 0;
    for (int n = 0; n < (all.is_outgoing ? all.targets : all.sources); n++) {
        int *word = word_of_pair(all, neuron, n);
        if (!(*word & mask_of_pair(all, neuron, n)))
            continue;
        if (chance_of_none <= draw) {
            u32 words[4];
            random_block(words, key, stream, neuron, 4LL * wanted);
            draw = fine_uniform(words[0], words[1]);
            chance_of_none = 1;
        }
        chance_of_none *= (double)(left - wanted) / left;
        left--;
        if (chance_of_none <= draw)
            wanted--;
        else
            *word &= (int)~mask_of_pair(all, neuron, n);
    }
}

/* Notes how many were allowed. 32 sources share their words, so the first one's thread takes them
 * all. */
SUBROUTINE void keep_partners(int *words, int sources, int targets, bool is_outgoing, int *counts,
                              int wanted, unsigned long long key, double stream, int neuron) {
    const Partners all = {words, sources, targets, is_outgoing};
    const int together = is_outgoing ? 32 : 1, neurons = is_outgoing ? sources : targets;
    for (int n = neuron; neuron % together == 0 && n < neuron + together && n < neurons; n++) {
        counts[n] = count_partners(words, sources, targets, is_outgoing, n);
        if (counts[n] > wanted)
            sample_partners(all, n, counts[n], wanted, key, stream);
    }
}
