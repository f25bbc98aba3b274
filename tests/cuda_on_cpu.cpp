// Runs the CUDA kernels as they are on the CPU, block after block.
#include <barrier>
#include <cmath>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

struct Index { int x; };
static thread_local Index threadIdx, blockIdx, blockDim, gridDim;
static thread_local std::barrier<>* block_barrier;

template <typename T> T atomicAdd(T* target, T value) { return std::exchange(*target, *target + value); }
template <typename T> T atomicMax(T* target, T value) { return std::exchange(*target, std::max(*target, value)); }

#define __device__
#define __global__
#define __shared__ static
#define __syncthreads() block_barrier->arrive_and_wait()
#include "kernels.cu"

float load(const Half* source) {
    _Float16 value;
    std::memcpy(&value, source, 2);
    return value;
}

void store(Half* target, float value) {
    _Float16 narrow = value;
    std::memcpy(target, &narrow, 2);
}

// Pointers and integers both travel in 64-bit slots, so one signature calls every kernel.
using Kernel = void (*)(long, long, long, long, long, long, long, long);

// Kernels that synchronise get a std::thread for each CUDA thread; the others run their threads in turn.
extern "C" void launch(Kernel kernel, int blocks, int threads, bool synchronises, const long* a) {
    std::barrier<> barrier(threads);
    const auto run_thread = [&](int thread) {
        threadIdx.x = thread, blockDim.x = threads, gridDim.x = blocks, block_barrier = &barrier;
        for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
            kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
            if (synchronises) barrier.arrive_and_wait();
        }
    };
    std::vector<std::jthread> running;
    for (int thread = 0; thread < threads; ++thread)
        synchronises ? (void)running.emplace_back(run_thread, thread) : run_thread(thread);
}
