/* Runs a step of linear algebra. Follows core/linear/step.h and steps.h. */
extern "C" __global__ void nb_kernel(const Step step) {
    long long stride = (long long)gridDim.x * blockDim.x;
    for (long long k = (long long)blockIdx.x * blockDim.x + threadIdx.x; k < step.count;
         k += stride)
        do_step(&step, k);
}
