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

// MICP and CICP together, and the branch's four mixtures of them: each input is read once and each output
// written once, all along rows. One block for each plane. It scans a band of rows in shared memory, while
// the columns' running values stay there from band to band.
#define BAND 4096
#define WIDEST 1024

template <typename T>
__device__ void both_pools(const T* vertical, const T* horizontal, T* out, int channels, int height, int width,
                           bool top_left) {
    __shared__ float row_largest[BAND], row_sum[BAND], column_largest[WIDEST], column_sum[WIDEST];
    const int area = height * width, pitch = width | 1, band = BAND / pitch;  // an odd pitch avoids bank conflicts
    vertical += (long long)blockIdx.x * area;
    horizontal += (long long)blockIdx.x * area;
    out += ((long long)(blockIdx.x / channels) * 4 * channels + blockIdx.x % channels) * area;
    const long long part = (long long)channels * area;
    // Counting from the far corner turns a top-left pooling into a bottom-right one.
    const int first = top_left ? area - 1 : 0, step = top_left ? -1 : 1;
    for (int top = 0; top < height; top += band) {
        const int rows = height - top < band ? height - top : band;
        for (int i = threadIdx.x; i < rows * width; i += blockDim.x)
            row_largest[i / width * pitch + i % width] = load(horizontal + first + step * (top * width + i));
        __syncthreads();
        for (int y = threadIdx.x; y < rows; y += blockDim.x) {
            float largest = row_largest[y * pitch], sum = 0.0f;
            for (int at = y * pitch; at < y * pitch + width; ++at) {
                row_sum[at] = sum = PositiveSum::next(sum, row_largest[at]);
                row_largest[at] = largest = Largest::next(largest, row_largest[at]);
            }
        }
        __syncthreads();
        for (int x = threadIdx.x; x < width; x += blockDim.x) {
            float largest = top ? column_largest[x] : load(vertical + first + step * x);
            float sum = top ? column_sum[x] : 0.0f;
            for (int y = 0; y < rows; ++y) {
                const int at = first + step * ((top + y) * width + x);
                const float value = load(vertical + at);
                largest = Largest::next(largest, value), sum = PositiveSum::next(sum, value);
                const float peak = largest + row_largest[y * pitch + x], total = (sum + row_sum[y * pitch + x]) / 32;
                store(out + at, total);
                store(out + part + at, peak);
                store(out + 2 * part + at, total + peak);
                store(out + 3 * part + at, total * peak);
            }
            column_largest[x] = largest, column_sum[x] = sum;
        }
        __syncthreads();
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

// All kernels share one signature, so that one launcher serves them. SCP ignores `b`, and for
// the fused kernel `planes` is those of one page.
#define KERNEL(name, T, body)                                                              \
    extern "C" __global__ void name(const T* a, const T* b, T* out, int planes, int height, \
                                    int width, int attribute) { body; }

KERNEL(micp_fp32, float, corner_pool<Largest>(a, b, out, height, width, attribute))
KERNEL(micp_fp16, Half, corner_pool<Largest>(a, b, out, height, width, attribute))
KERNEL(cicp_fp32, float, corner_pool<PositiveSum>(a, b, out, height, width, attribute))
KERNEL(cicp_fp16, Half, corner_pool<PositiveSum>(a, b, out, height, width, attribute))
KERNEL(corners_fp32, float, both_pools(a, b, out, planes, height, width, attribute))
KERNEL(corners_fp16, Half, both_pools(a, b, out, planes, height, width, attribute))
KERNEL(scp_fp32, float, snow_pool(a, out, planes, height, width, attribute))
KERNEL(scp_fp16, Half, snow_pool(a, out, planes, height, width, attribute))
