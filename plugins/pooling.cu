// DrawnNet's pooling operators on contiguous (batch, channel, height, width) tensors.
// Plain CUDA C with no headers: NVRTC compiles it anywhere, and the tests run it on the CPU.
// Sums are kept in float, because half overflows.

struct Half { unsigned short bits; };

#ifdef __CUDACC__
__device__ inline float load(const Half* source) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(source->bits));
    return value;
}
__device__ inline void store(Half* target, float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    target->bits = bits;
}
#else
float load(const Half* source);
void store(Half* target, float value);
#endif

__device__ inline float load(const float* source) { return *source; }
__device__ inline void store(float* target, float value) { *target = value; }

struct Largest {
    __device__ static float start(float first) { return first; }
    __device__ static float next(float so_far, float value) { return fmaxf(so_far, value); }
};

struct PositiveSum {
    __device__ static float start(float) { return 0.0f; }
    __device__ static float next(float so_far, float value) { return so_far + fmaxf(value, 0.0f); }
};

// Scans `count` elements, `stride` apart, and writes or adds each running result.
template <typename Reduce, typename T>
__device__ void scan(const T* in, T* out, int count, int stride, bool backwards, bool add) {
    int at = backwards ? (count - 1) * stride : 0;
    const int step = backwards ? -stride : stride;
    float running = Reduce::start(load(in + at));
    for (int i = 0; i < count; ++i, at += step) {
        running = Reduce::next(running, load(in + at));
        store(out + at, add ? running + load(out + at) : running);
    }
}

// One block for each plane: its threads take the columns, then the rows.
template <typename Reduce, typename T>
__device__ void corner_pool(const T* vertical, const T* horizontal, T* out, int height, int width,
                            bool top_left) {
    const long long plane = (long long)blockIdx.x * height * width;
    for (int x = threadIdx.x; x < width; x += blockDim.x)
        scan<Reduce>(vertical + plane + x, out + plane + x, height, width, top_left, false);
    __syncthreads();
    for (int y = threadIdx.x; y < height; y += blockDim.x) {
        const long long row = plane + (long long)y * width;
        scan<Reduce>(horizontal + row, out + row, width, 1, top_left, true);
    }
}

// One thread for each output element.
template <typename T>
__device__ void snow_pool(const T* in, T* out, int planes, int height, int width, int radius) {
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= (long long)planes * height * width) return;
    const int x = at % width, y = at / width % height;
    float sum = fmaxf(load(in + at), 0.0f);
    for (int n = 1; n <= radius; ++n)
        for (int dy = -n; dy <= n; dy += n)
            for (int dx = -n; dx <= n; dx += n)
                if ((dx || dy) && x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
                    sum += fmaxf(load(in + at + dy * width + dx), 0.0f);
    store(out + at, sum);
}

// All kernels share one signature, so that one launcher serves them. SCP ignores `b`.
#define KERNEL(name, T, body)                                                              \
    extern "C" __global__ void name(const T* a, const T* b, T* out, int planes, int height, \
                                    int width, int attribute) { body; }

KERNEL(micp_fp32, float, corner_pool<Largest>(a, b, out, height, width, attribute))
KERNEL(micp_fp16, Half, corner_pool<Largest>(a, b, out, height, width, attribute))
KERNEL(cicp_fp32, float, corner_pool<PositiveSum>(a, b, out, height, width, attribute))
KERNEL(cicp_fp16, Half, corner_pool<PositiveSum>(a, b, out, height, width, attribute))
KERNEL(scp_fp32, float, snow_pool(a, out, planes, height, width, attribute))
KERNEL(scp_fp16, Half, snow_pool(a, out, planes, height, width, attribute))
