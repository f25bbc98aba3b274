// Runs the CUDA kernels as they are on the CPU: a std::thread for each CUDA thread, block after block.
#include <barrier>
#include <cmath>
#include <cstring>
#include <thread>
#include <vector>

struct Index { int x; };
static thread_local Index threadIdx, blockIdx;
static Index blockDim;
static std::barrier<>* block_barrier;

#define __device__
#define __global__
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

template <typename Kernel>
static void launch(int blocks, int threads, Kernel kernel) {
    std::barrier<> barrier(threads);
    block_barrier = &barrier;
    blockDim.x = threads;
    std::vector<std::jthread> running;
    for (int thread = 0; thread < threads; ++thread)
        running.emplace_back([=] {
            threadIdx.x = thread;
            for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) kernel();
        });
}

extern "C" void launch_pooling(void (*kernel)(void*, void*, void*, int, int, int, int), int blocks, int threads,
                               void* a, void* b, void* out, int planes, int height, int width, int attribute) {
    launch(blocks, threads, [=] { kernel(a, b, out, planes, height, width, attribute); });
}

extern "C" void launch_frame(decltype(reduce_frame)* kernel, int blocks, int threads, unsigned char* frame,
                             unsigned char* out, int h, int w, int colours, int s0, int s1, int s2, int factor) {
    launch(blocks, threads, [=] { kernel(frame, out, h, w, colours, s0, s1, s2, factor); });
}
