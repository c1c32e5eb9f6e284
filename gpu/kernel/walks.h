/* A warp walks the synapses of the neurons that have fired. All its lanes take part in every call.
 * The order follows from the spikes alone, so additions to one target always have the same bits. */
#define LANE_IN_WARP ((int)(threadIdx.x % 32))

/* Each lane goes through pieces of its own in a row of spikes: every 32nd. Nothing here branches,
 * because a warp whose lanes have drifted apart takes several times as long over each vote. */
typedef struct Scan {
    const int *row;
    int words;
    unsigned waiting; /* a bit for each of the lane's pieces that is still to come */
    int number;       /* of the piece in hand */
    unsigned piece;
} Scan;

/* A short row is cut finer, so that fewer of its spikes fall to one lane. */
FUNCTION int piece_bits(int words) {
    return words > 16 ? 32 : words > 8 ? 16 : words > 4 ? 8 : 4;
}

FUNCTION int piece_count(int words) {
    return words * (32 / piece_bits(words));
}

FUNCTION unsigned piece_at(const Scan *scan, int number) {
    const int bits = piece_bits(scan->words), first = number * bits;
    return (unsigned)scan->row[first / 32] >> first % 32 & first_bits(bits);
}

/* Crews of warps take the pieces that have spikes in turn, which shares those out evenly. */
FUNCTION Scan start_scan(const int *row, int words, int crew, int crews) {
    Scan scan = {row, words, 0, LANE_IN_WARP, 0};
    int rank = 0;
    UNROLL for (int n = 0; 32 * n < piece_count(words); n++) {
        const int number = 32 * n + LANE_IN_WARP;
        const bool exists = number < piece_count(words);
        unsigned piece = piece_at(&scan, exists ? number : 0) & -(unsigned)exists;
        if (crews > 1) {
            const unsigned filled = warp_bits(piece);
            piece &= -(unsigned)(((rank + __popc(filled & first_bits(LANE_IN_WARP))) &
                                  (crews - 1)) == crew);
            rank += __popc(filled);
        }
        if (n == 0)
            scan.piece = piece;
        else
            scan.waiting |= (unsigned)(piece != 0) << n;
    }
    return scan;
}

FUNCTION int next_spike(Scan *scan) {
    if (piece_count(scan->words) > 32) {
        const bool moves_on = !scan->piece & (scan->waiting != 0);
        scan->number = moves_on ? 32 * lowest_bit(scan->waiting) + LANE_IN_WARP : scan->number;
        scan->piece |= piece_at(scan, scan->number) & -(unsigned)moves_on;
        scan->waiting &= scan->waiting - moves_on;
    }
    const unsigned piece = scan->piece;
    scan->piece &= piece - 1;
    return piece ? scan->number * piece_bits(scan->words) + lowest_bit(piece) : -1;
}

/* In each round, `holders` has a bit for the lanes whose `spike` is a neuron and not -1. */
#define FOR_SPIKES(spike, holders, row, words, crew, crews)                                        \
    for (Scan scan = start_scan(row, words, crew, crews); scan.number >= 0; scan.number = -1)      \
        for (int spike, holders; (holders = warp_bits((spike = next_spike(&scan)) >= 0));)

/* A lane's way through a range of one neuron's synapses. */
typedef struct Walk {
    int neuron, at, stop;
} Walk;

/* Deals what the next holders have found out to the warp's groups of so many lanes. */
FUNCTION Walk take_spike(int *holders, int lanes, Walk found) {
    int holder = -1;
    if (lanes == 1) {
        *holders = 0;
        return found;
    }
    UNROLL for (int group = 0; group < 32 / lanes; group++, *holders &= *holders - 1U) holder =
        group == LANE_IN_WARP / lanes ? lowest_bit(*holders) : holder;
    Walk walk = {warp_value(found.neuron, holder), warp_value(found.at, holder),
                 warp_value(found.stop, holder)};
    walk.at += LANE_IN_WARP % lanes;
    walk.stop = holder < 0 ? 0 : walk.stop;
    return walk;
}

FUNCTION bool has_steps(Walk walk, int holders, int lanes) {
    return warp_bits(walk.at + lanes < walk.stop) || holders;
}

/* Moves on within the ranges, or to the next spikes once all groups are through. */
FUNCTION bool next_step(Walk *walk, int *holders, int lanes, Walk found) {
    if (warp_bits(walk->at + lanes < walk->stop))
        walk->at += lanes;
    else if (*holders)
        *walk = take_spike(holders, lanes, found);
    else
        return false;
    return true;
}

/* Lanes with the same turn have different targets. Groups take turns, and within a group so do
 * neighbours that share a target. */
FUNCTION int turn_to_add(int lanes, bool may_repeat, int target) {
    if (!may_repeat)
        return LANE_IN_WARP / lanes;
    const int before = warp_value(target, LANE_IN_WARP + 31);
    const unsigned repeats = warp_bits(target >= 0 && target == before && LANE_IN_WARP % lanes);
    return LANE_IN_WARP / lanes * lanes + __clz(~(repeats << (31 - LANE_IN_WARP)));
}

#define COUNT_AT_ONCE(array, item, amount, adds, turn)                                             \
    if (adds)                                                                                      \
    add_to(array, item, amount)

#define ADD_AT_ONCE(array, item, amount, adds, turn)                                               \
    if (adds)                                                                                      \
        (array)[item] += amount;                                                                   \
    __syncwarp(WHOLE_WARP)

#define ADD_IN_TURN(array, item, amount, adds, turn)                                               \
    for (unsigned waiting = warp_bits(adds); waiting;) {                                           \
        const bool is_due = warp_value(turn, lowest_bit(waiting)) == turn && (adds);               \
        ADD_AT_ONCE(array, item, amount, is_due, turn);                                            \
        waiting &= ~warp_bits(is_due);                                                             \
    }
