/* What the graph's Builtins stand for in a kernel. `tick`, `k` and `age` are its own variables. */
#define FIRST_SIMULATION ((double)launch.first)
#define HELD ((double)launch.held)
#define ROW row_number(own)
#define ITEM ((double)item)
#define RECORDING (launch.recording != 0)
#define EPOCH_TICK (((int)launch.tick + k) & (EPOCH_TICKS - 1))
#define FIRST_TICK ((double)launch.tick)
#define FRESH (launch.fresh != 0)

/* Past the entries that run, the last one's simulation is repeated. */
#define ORDER_AT(entry) ((const int *)nb_arrays[ORDER_SLOT < 0 ? 0 : ORDER_SLOT])[entry]
#define ORDER_ENTRY(entry)                                                                         \
    ((entry) < launch.ordered ? ORDER_AT(entry) : ~ORDER_AT(launch.ordered - 1))
