/* Left to itself, the driver spins until the GPU is done, and the shared context's flags are not
 * ours to change. Sleeping on an interrupt would slow short steps, so a wait polls first. */
#include "core/base/system.h"
#include "gpu/device.h"

/* Waking from sleep adds only a few hundredths to a wait this long. */
enum { POLLING_NANOSECONDS = 2000000 };

/* Asks after the event, or else the stream. The context must be current. */
static CUresult poll_briefly(const Driver *driver, CUevent event, CUstream stream) {
    CUresult result = CUDA_ERROR_NOT_READY;
    for (int64_t end = nanoseconds() + POLLING_NANOSECONDS;
         result == CUDA_ERROR_NOT_READY && nanoseconds() < end;)
        result = event ? driver->EventQuery(event) : driver->StreamQuery(stream);
    return result;
}

static bool finishes_soon(Gpu *gpu, CUevent event, CUstream stream) {
    CUresult result = (CUresult)IN_CONTEXT(gpu, poll_briefly(&gpu->driver, event, stream));
    if (result != CUDA_ERROR_NOT_READY)
        driver_check(&gpu->driver, result, event ? "EventQuery" : "StreamQuery");
    return result == CUDA_SUCCESS;
}

CUevent create_event(Gpu *gpu, unsigned flags) {
    CUevent event = NULL;
    CUDA(gpu, EventCreate, &event, flags | CU_EVENT_BLOCKING_SYNC);
    return event;
}

void wait_for_event(Gpu *gpu, CUevent event) {
    if (!finishes_soon(gpu, event, NULL))
        CUDA(gpu, EventSynchronize, event);
}

/* Only an event can be slept on. */
void wait_for_stream(Gpu *gpu, CUstream stream) {
    if (finishes_soon(gpu, NULL, stream))
        return;
    CUevent event = create_event(gpu, CU_EVENT_DISABLE_TIMING);
    CUresult result = TRY_CUDA(gpu, EventRecord, event, stream);
    if (result == CUDA_SUCCESS)
        result = TRY_CUDA(gpu, EventSynchronize, event);
    FREE_CUDA(gpu, EventDestroy, event);
    driver_check(&gpu->driver, result, "EventSynchronize");
}
