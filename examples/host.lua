-- A host in LuaJIT: sweeps the current into a leaky integrate-and-fire neuron.
--     luajit host.lua [PATH OF libneurobatch.so] [OPTIONS]
local ffi = require("ffi")

ffi.cdef [[
typedef struct nb_batch nb_batch;
typedef struct nb_frame nb_frame;
typedef struct { void *data; int32_t dtype, memory; int64_t ndim, shape[6]; } nb_array;
enum { NB_ABI = 1, NB_FLOAT64 = 2, NB_HOST = 0 };

int32_t nb_init(int32_t abi, const char *options, nb_batch **batch);
int32_t nb_configure(nb_batch *batch, const char *config);
int32_t nb_set(nb_batch *batch, const char *name, const nb_array *from);
int32_t nb_step(nb_batch *batch, int64_t ticks, nb_frame **frame);
int32_t nb_read(nb_batch *batch, nb_frame *frame, const char *name, nb_array *view);
int32_t nb_get(nb_batch *batch, const char *name, const nb_array *into);
void nb_release(nb_frame *frame);
void nb_finalize(nb_batch *batch);
const char *nb_error(const nb_batch *batch);
]]
local nb = ffi.load(arg[1] or "libneurobatch.so.1")

local config = [[{
  "version": 1, "dt": 0.1, "method": "exp_euler",
  "populations": {"cell": {
    "parameters": {"current": {"value": 0, "per": "simulation"}}, "state": {"v": 0},
    "equations": ["dv/dt = (current - v) / 10"], "spike": {"when": "v > 1", "reset": ["v = 0"]}}},
  "batch": [{"axis": "trial", "count": 4}],
  "record": {"v": {"of": "cell.v", "every": 1}},
  "measure": {"count": {"spikes": "cell", "stat": "count"}}
}]]

local handle = ffi.new("nb_batch *[1]")
local function check(status)
  if status ~= 0 then error(ffi.string(nb.nb_error(handle[0])), 2) end
end

-- The shape is [simulation, neuron]. An nb_array does not keep its values alive.
local function as_array(values)
  return ffi.new("nb_array", values, nb.NB_FLOAT64, nb.NB_HOST, 2, { 4, 1 })
end

check(nb.nb_init(nb.NB_ABI, arg[2], handle))
local batch = handle[0]
check(nb.nb_configure(batch, config))

local currents, counts = ffi.new("double[4]", 0.5, 1.2, 1.6, 2.0), ffi.new("double[4]")
local frame, view = ffi.new("nb_frame *[1]"), ffi.new("nb_array")
check(nb.nb_set(batch, "cell.current", as_array(currents)))
check(nb.nb_step(batch, 1000, frame))
check(nb.nb_read(batch, frame[0], "v", view))
check(nb.nb_get(batch, "count", as_array(counts)))

local v = ffi.cast("const float (*)[4]", view.data) -- [sample][simulation], until nb_release
print("current  v at 5 ms  spikes")
for s = 0, 3 do
  print(string.format("%7.1f %10.5f %7d", currents[s], v[5][s], counts[s]))
end

nb.nb_release(frame[0])
nb.nb_finalize(batch)
