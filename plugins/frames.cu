// Reduces a camera frame on the device: the mean of each `factor` x `factor` block, as grey.
// The frame is uint8 with any strides, in bytes; `colours` is 1 or 3.

extern "C" __global__ void reduce_frame(const unsigned char* frame, unsigned char* out, int height, int width,
                                        int colours, int row_stride, int pixel_stride, int colour_stride,
                                        int factor) {
    const int out_width = (width + factor - 1) / factor;
    const long long at = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const int top = at / out_width * factor, left = at % out_width * factor;
    if (top >= height) return;
    int sum = 0, count = 0;
    for (int y = top; y < top + factor && y < height; ++y)
        for (int x = left; x < left + factor && x < width; ++x, count += 2) {
            const unsigned char* pixel = frame + (long long)y * row_stride + (long long)x * pixel_stride;
            // As on the host: half green, half the darkest colour, which keeps yellow and cyan pens.
            int darkest = pixel[0];
            for (int c = 1; c < colours; ++c)
                if (pixel[c * colour_stride] < darkest) darkest = pixel[c * colour_stride];
            sum += darkest + pixel[colours / 2 * colour_stride];
        }
    out[at] = (sum + count / 2) / count;
}
