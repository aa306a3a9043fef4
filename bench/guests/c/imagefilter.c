/* An image pipeline: RGBA to grey, median, blur, Sobel edges, tone curve, blend.
 * With -msimd128 the grey, median and blend stages use intrinsics and the others
 * are left to the auto-vectoriser; without it every stage is plain C.
 * Usage: imagefilter FRAMES   (each frame is 640 x 480) */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

/* Planes are filtered as one run of pixels; the first and last two rows are margin. */
enum { W = 640, H = 480, N = W * H, FIRST = 2 * W, LAST = N - 2 * W };

static uint8_t rgba[4 * N], grey[N], clean[N], soft[N], toned[N], shown[N];
static uint16_t rows[N], edges[N];

static void paint(uint32_t frame)
{
    for (uint32_t y = 0; y < H; y++)
        for (uint32_t x = 0; x < W; x++) {
            uint32_t noise = (y * W + x + frame * 7919) * 2654435761u;
            noise = (noise ^ noise >> 15) * 2246822519u;
            uint32_t shape = ((x + 3 * frame) ^ (y + frame)) & 0xe0;
            uint32_t pixel = shape * 0x010101 + (noise >> 8 & 0x1f1f1f) + 0xff000000;
            __builtin_memcpy(rgba + 4 * (y * W + x), &pixel, 4);
        }
}

#ifdef __wasm_simd128__
typedef v128_t Pixels;
enum { LANES = 16 };
#define LOAD(p) wasm_v128_load(p)
#define STORE(p, v) wasm_v128_store(p, v)
#define MIN(a, b) wasm_u8x16_min(a, b)
#define MAX(a, b) wasm_u8x16_max(a, b)
#define MEAN(a, b) wasm_u8x16_avgr(a, b)
#define ADD_SAT(a, b) wasm_u8x16_add_sat(a, b)

static v128_t luma4(const uint8_t *p)
{
    const v128_t weights = wasm_i16x8_make(77, 150, 29, 0, 77, 150, 29, 0);
    v128_t v = LOAD(p);
    v128_t a = wasm_i32x4_dot_i16x8(wasm_u16x8_extend_low_u8x16(v), weights);
    v128_t b = wasm_i32x4_dot_i16x8(wasm_u16x8_extend_high_u8x16(v), weights);
    v128_t even = wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), odd = wasm_i32x4_shuffle(a, b, 1, 3, 5, 7);
    return wasm_u32x4_shr(wasm_i32x4_add(even, odd), 8);
}

static Pixels luma(const uint8_t *p)
{
    return wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(luma4(p), luma4(p + 16)),
                                   wasm_i16x8_narrow_i32x4(luma4(p + 32), luma4(p + 48)));
}
#else
typedef int Pixels;
enum { LANES = 1 };
#define LOAD(p) (*(p))
#define STORE(p, v) (*(p) = (v))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MEAN(a, b) (((a) + (b) + 1) >> 1)
#define ADD_SAT(a, b) MIN((a) + (b), 255)

static Pixels luma(const uint8_t *p)
{
    return (77 * p[0] + 150 * p[1] + 29 * p[2]) >> 8;
}
#endif

static Pixels least(Pixels a, Pixels b, Pixels c)
{
    return MIN(MIN(a, b), c);
}
static Pixels most(Pixels a, Pixels b, Pixels c)
{
    return MAX(MAX(a, b), c);
}
static Pixels middle(Pixels a, Pixels b, Pixels c)
{
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static void to_grey(void)
{
    for (int i = 0; i < N; i += LANES)
        STORE(grey + i, luma(rgba + 4 * i));
}

static void median(void)
{
    for (int i = FIRST; i < LAST; i += LANES) {
        Pixels lo[3], mid[3], hi[3];
        for (int r = 0; r < 3; r++) {
            const uint8_t *p = grey + i + (r - 1) * W;
            Pixels a = LOAD(p - 1), b = LOAD(p), c = LOAD(p + 1);
            lo[r] = least(a, b, c), mid[r] = middle(a, b, c), hi[r] = most(a, b, c);
        }
        STORE(clean + i, middle(most(lo[0], lo[1], lo[2]), middle(mid[0], mid[1], mid[2]), least(hi[0], hi[1], hi[2])));
    }
}

static void blur(void)
{
    for (int i = FIRST; i < LAST; i++)
        rows[i] = clean[i - 2] + 4 * clean[i - 1] + 6 * clean[i] + 4 * clean[i + 1] + clean[i + 2];
    for (int i = FIRST; i < LAST; i++) {
        uint16_t sum = rows[i - 2 * W] + 4 * rows[i - W] + 6 * rows[i] + 4 * rows[i + W] + rows[i + 2 * W];
        soft[i] = sum >> 8;
    }
}

static void sobel(void)
{
    for (int i = FIRST; i < LAST; i++) {
        const uint8_t *p = soft + i;
        int gx = p[1 - W] + 2 * p[1] + p[1 + W] - p[-1 - W] - 2 * p[-1] - p[-1 + W];
        int gy = p[W - 1] + 2 * p[W] + p[W + 1] - p[-W - 1] - 2 * p[-W] - p[-W + 1];
        edges[i] = abs(gx) + abs(gy);
    }
}

/* One square root and one product, both exactly rounded, so every target agrees. */
static void tone(void)
{
    for (int i = 0; i < N; i++)
        toned[i] = (int)(sqrtf(edges[i]) * 5.5f);
}

static void blend(void)
{
    for (int i = 0; i < N; i += LANES)
        STORE(shown + i, MEAN(LOAD(shown + i), ADD_SAT(LOAD(soft + i), LOAD(toned + i))));
}

static uint32_t checksum(const uint8_t *plane)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < N; i++)
        sum += plane[i] * (2 * i + 1);
    return sum;
}

int main(int argc, char **argv)
{
    int frames = argc > 1 ? atoi(argv[1]) : 1;
    uint64_t sum = 0;
    for (int f = 0; f < frames; f++) {
        paint(f);
        to_grey();
        median();
        blur();
        sobel();
        tone();
        blend();
        sum = sum * 1099511628211u + checksum(shown);
    }
    printf("frames %d\nmedian %" PRIu32 "\nedges %" PRIu32 "\nall frames %" PRIu64 "\n", frames, checksum(clean),
           checksum(toned), sum);
    return 0;
}
