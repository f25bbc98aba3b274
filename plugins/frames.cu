// From a frame to the detector's input, from its maps to keypoints, and from the ink to the refiner's crops.
// These follow runtime/ink.py and runtime/crops.py, to which the tests compare them.

typedef unsigned char Byte;
typedef long long Long;
typedef unsigned long long Count;

struct Plan {
    const Byte* frame;  // uint8 with any strides, in bytes; `colours` is 1 or 3
    Long frame_width, frame_height, colours, row_stride, pixel_stride, colour_stride;
    Long left, top, right, bottom, factor;  // the window of the frame, and its pixels to one of the ink
    Long width, height, thumbnail_width, thumbnail_height;
    Long view_left, view_top, view_width, view_height;  // where the ink goes in the tensor
};

struct Totals { Count lighter, darker, ground, samples, bare, picked, histogram[256]; };

#define FOR_EACH(at, count) \
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < (count); at += gridDim.x * blockDim.x)

__device__ inline int least(int a, int b) { return a < b ? a : b; }
__device__ inline int most(int a, int b) { return a > b ? a : b; }
__device__ inline int within(int value, int size) { return most(0, least(value, size - 1)); }

// Half green and half the darkest colour keeps yellow and cyan pens. `light` is the same for chalk, inverted.
extern "C" __global__ void grey_window(const Plan* given, Byte* grey, Byte* light) {
    const Plan plan = *given;
    const int width = plan.width, factor = plan.factor;
    FOR_EACH(at, width * plan.height) {
        const int left = plan.left + at % width * factor, top = plan.top + at / width * factor;
        int dark_sum = 0, light_sum = 0, count = 0;
        for (int y = top; y < least(top + factor, plan.bottom); ++y)
            for (int x = left; x < least(left + factor, plan.right); ++x, count += 2) {
                const Byte* pixel = plan.frame + y * plan.row_stride + x * plan.pixel_stride;
                const int first = pixel[0], green = pixel[plan.colours / 2 * plan.colour_stride];
                const int last = pixel[(plan.colours - 1) * plan.colour_stride];
                dark_sum += green + least(least(first, green), last);
                light_sum += green + most(most(first, green), last);
            }
        grey[at] = (dark_sum + count / 2) / count;
        if (light) light[at] = 255 - (light_sum + count / 2) / count;
    }
}

// Strokes are the rare, large departures from the local median: sum those of each sign.
extern "C" __global__ void weigh_polarity(const Plan* plan, const Byte* grey, Totals* totals) {
    const int width = plan->width, height = plan->height;
    const int step = most(1, (most(width, height) + 256) / 512), cell = 4 * step;
    const int columns = (width + cell - 1) / cell;
    FOR_EACH(at, columns * ((height + cell - 1) / cell)) {
        const int left = at % columns * cell, top = at / columns * cell;
        int around[25], median = 0, lighter = 0, darker = 0;
        for (int i = 0; i < 25; ++i)
            around[i] = grey[within(top + (i / 5 - 2) * cell, height) * width + within(left + (i % 5 - 2) * cell, width)];
        for (int bit = 128; bit; bit /= 2) {
            int above = 0;
            for (int i = 0; i < 25; ++i) above += around[i] >= median + bit;
            if (above > 12) median += bit;
        }
        for (int y = top; y < least(top + cell, height); y += step)
            for (int x = left; x < least(left + cell, width); x += step) {
                const int departure = grey[y * width + x] - median;
                (departure > 0 ? lighter : darker) += departure * departure;
            }
        atomicAdd(&totals->lighter, (Count)lighter);
        atomicAdd(&totals->darker, (Count)darker);
        atomicAdd(&totals->ground, (Count)median);
        atomicAdd(&totals->samples, (Count)1);
    }
}

// On bright ground, glare is likelier than chalk.
__device__ inline bool is_light_on_dark(const Totals* totals) {
    return 4 * totals->lighter > (totals->ground < 128 * totals->samples ? 4 : 9) * totals->darker;
}

// The mean over the part of `image` that pixel (x, y) of a `columns` x `rows` copy of it covers.
__device__ float area_mean(const Byte* image, int width, int height, int x, int y, int columns, int rows) {
    const float across = (float)width / columns, down = (float)height / rows;
    const float half_x = fmaxf(across, 1.0f) / 2, half_y = fmaxf(down, 1.0f) / 2;
    const float x0 = (x + 0.5f) * across - half_x, y0 = (y + 0.5f) * down - half_y;
    const float x1 = x0 + 2 * half_x, y1 = y0 + 2 * half_y;
    float sum = 0;
    for (int j = (int)floorf(y0); j < y1; ++j)
        for (int i = (int)floorf(x0); i < x1; ++i)
            sum += image[within(j, height) * width + within(i, width)] * (fminf(i + 1.0f, x1) - fmaxf((float)i, x0)) *
                   (fminf(j + 1.0f, y1) - fmaxf((float)j, y0));
    return sum / (4 * half_x * half_y);
}

extern "C" __global__ void make_thumbnail(const Plan* plan, const Byte* grey, const Byte* light,
                                          const Totals* totals, Byte* thumbnail) {
    const int columns = plan->thumbnail_width, rows = plan->thumbnail_height;
    const Byte* page = is_light_on_dark(totals) ? light : grey;
    FOR_EACH(at, columns * rows)
        thumbnail[at] = area_mean(page, plan->width, plan->height, at % columns, at / columns, columns, rows) + 0.5f;
}

// Modes 0 and 1, the 7x7 maximum and minimum, close the strokes over. Mode 2 smooths the bare paper.
extern "C" __global__ void filter_thumbnail(const Plan* plan, const Byte* in, Byte* out, int mode) {
    const int columns = plan->thumbnail_width, rows = plan->thumbnail_height, reach = mode < 2 ? 3 : 1;
    FOR_EACH(at, columns * rows) {
        int result = mode == 1 ? 255 : 0;
        for (int dy = -reach; dy <= reach; ++dy)
            for (int dx = -reach; dx <= reach; ++dx) {
                const int value = in[within(at / columns + dy, rows) * columns + within(at % columns + dx, columns)];
                result = mode == 0 ? most(result, value) : mode == 1 ? least(result, value) : result + value;
            }
        out[at] = mode < 2 ? result : most((result + 4) / 9, 40);
    }
}

// Turns `grey` into ink, in place.
extern "C" __global__ void divide_by_paper(const Plan* plan, Byte* grey, const Byte* light, const Byte* paper,
                                           Totals* totals) {
    const int width = plan->width, height = plan->height;
    const int columns = plan->thumbnail_width, rows = plan->thumbnail_height;
    const Byte* page = is_light_on_dark(totals) ? light : grey;
    int bare = 0;
    FOR_EACH(at, width * height) {
        const float brightness = area_mean(paper, columns, rows, at % width, at / width, width, height);
        const int ink = 255 - least(255, (int)(255 * page[at] / brightness + 0.5f));
        grey[at] = ink;
        bare += ink < 3;
    }
    if (bare) atomicAdd(&totals->bare, (Count)bare);
}

// The histogram leaves out what is too faint to decide the contrast, which is nearly everything.
extern "C" __global__ void shrink_to_view(const Plan* plan, const Byte* ink, Byte* tensor, Totals* totals,
                                          int rows, int columns) {
    const int view_width = plan->view_width, view_height = plan->view_height;
    FOR_EACH(at, rows * columns) {
        const int x = at % columns - plan->view_left, y = at / columns - plan->view_top;
        const bool is_inside = x >= 0 && x < view_width && y >= 0 && y < view_height;
        const int value = is_inside ? area_mean(ink, plan->width, plan->height, x, y, view_width, view_height) + 0.5f : 0;
        tensor[at] = value;
        if (value > 32) atomicAdd(&totals->histogram[value], (Count)1);
    }
}

extern "C" __global__ void stretch_contrast(Byte* tensor, const Totals* totals, int pixels) {
    int strong = 255;
    for (Count above = totals->histogram[255]; strong > 32 && 500 * above < (Count)pixels;)
        above += totals->histogram[--strong];
    FOR_EACH(at, pixels) tensor[at] = least(255, (tensor[at] * 255 + strong / 2) / strong);
}

// `picking` is 0 for a channel that is no heatmap, 1 to take all its warm cells, and 2 for its peaks.
struct Channel { const float* map; Long picking; };

extern "C" __global__ void pick_cells(const Channel* channels, int* picked, Totals* totals, int rows, int columns,
                                      int count) {
    const float warm = -3.0f;  // a logit, below every threshold of the decoder
    FOR_EACH(at, rows * columns) {
        bool is_picked = false;
        for (int c = 0; c < count && !is_picked; ++c) {
            const float* map = channels[c].map;
            is_picked = channels[c].picking && map[at] > warm;
            for (int i = 0; i < 9 && is_picked && channels[c].picking == 2; ++i)
                is_picked = map[at] >= map[within(at / columns + i / 3 - 1, rows) * columns +
                                           within(at % columns + i % 3 - 1, columns)];
        }
        if (is_picked) picked[atomicAdd(&totals->picked, (Count)1)] = at;
    }
}

// A row for each picked cell: its number, then its value in every channel.
extern "C" __global__ void gather_cells(const Channel* channels, const int* picked, const Totals* totals, float* out,
                                        int rows, int columns, int count) {
    FOR_EACH(at, (int)totals->picked * (count + 1)) {
        const int cell = picked[at / (count + 1)], column = at % (count + 1);
        out[at] = column ? channels[column - 1].map[cell] : (float)cell;
    }
}

struct Ink { const Byte* pixels; Long width, height; };

// `lines` holds each crop's grid: side + 1 values of x, then of y. `largest` is in 256ths of a level.
extern "C" __global__ void average_crops(const Ink* ink, const int* lines, float* means, int* largest, int count,
                                         int side) {
    const int width = ink->width, height = ink->height;
    FOR_EACH(at, count * side * side) {
        const int crop = at / (side * side);
        const int* xs = lines + 2 * crop * (side + 1) + at % side;
        const int* ys = lines + (2 * crop + 1) * (side + 1) + at / side % side;
        const int x1 = most(xs[1], xs[0] + 1), y1 = most(ys[1], ys[0] + 1);
        int sum = 0;
        for (int y = most(ys[0], 0); y < least(y1, height); ++y)
            for (int x = most(xs[0], 0); x < least(x1, width); ++x) sum += ink->pixels[y * width + x];
        means[at] = (float)sum / (x1 - xs[0]) / (y1 - ys[0]);
        if (means[at] > 16) atomicMax(&largest[crop], (int)(256 * means[at]));
    }
}

extern "C" __global__ void scale_crops(const float* means, const int* largest, Byte* crops, int count, int side) {
    FOR_EACH(at, count * side * side)
        crops[at] = 255 * sqrtf(fminf(256 * means[at] / most(largest[at / (side * side)], 256 * 16), 1.0f));
}
