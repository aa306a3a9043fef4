/* LZ77 with hash chains, then an adaptive binary range coder, and back again.
 * Usage: lz77 BLOCKS   (each block is 256 KiB of generated text) */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1 << 18, WINDOW = 1 << 16, HASH_BITS = 15, CHAIN = 24 };
enum { MIN_MATCH = 4, MAX_MATCH = MIN_MATCH + 255, WORDS = 2048, PROB_BITS = 11 };

typedef struct {
    uint16_t is_match[2], literal[256][256], length[256], dist_hi[256], dist_lo[256];
} Model;

typedef struct {
    uint32_t low, high, code;
    uint8_t *at;
} Coder;

static uint32_t seed = 2463534242u;
static char words[WORDS][12];

static uint32_t next(void)
{
    seed ^= seed << 13;
    seed ^= seed >> 17;
    return seed ^= seed << 5;
}

static void *alloc(size_t size)
{
    void *p = malloc(size);
    if (!p)
        abort();
    return p;
}

static void make_text(uint8_t *text)
{
    for (int at = 0; at < BLOCK;) {
        uint32_t limit = 1 + next() % WORDS;
        for (const char *w = words[next() % limit]; *w && at < BLOCK; w++)
            text[at++] = *w;
        if (at < BLOCK)
            text[at++] = next() % 12 ? ' ' : '\n';
    }
}

static Model *new_model(void)
{
    uint16_t *p = alloc(sizeof(Model));
    for (size_t i = 0; i < sizeof(Model) / sizeof *p; i++)
        p[i] = 1 << (PROB_BITS - 1);
    return (Model *)p;
}

static uint32_t split(const Coder *c, uint16_t prob)
{
    return c->low + (uint32_t)((uint64_t)(c->high - c->low) * prob >> PROB_BITS);
}

static void narrow(Coder *c, uint16_t *prob, uint32_t mid, int bit)
{
    if (bit) {
        c->high = mid;
        *prob += ((1 << PROB_BITS) - *prob) >> 5;
    } else {
        c->low = mid + 1;
        *prob -= *prob >> 5;
    }
}

static void put_bit(Coder *c, uint16_t *prob, int bit)
{
    narrow(c, prob, split(c, *prob), bit);
    for (; (c->low ^ c->high) >> 24 == 0; c->low <<= 8, c->high = c->high << 8 | 255)
        *c->at++ = c->low >> 24;
}

static int get_bit(Coder *c, uint16_t *prob)
{
    uint32_t mid = split(c, *prob);
    int bit = c->code <= mid;
    narrow(c, prob, mid, bit);
    for (; (c->low ^ c->high) >> 24 == 0; c->low <<= 8, c->high = c->high << 8 | 255)
        c->code = c->code << 8 | *c->at++;
    return bit;
}

static void put_byte(Coder *c, uint16_t *tree, int byte)
{
    for (int i = 7; i >= 0; i--)
        put_bit(c, &tree[(byte | 256) >> (i + 1)], byte >> i & 1);
}

static int get_byte(Coder *c, uint16_t *tree)
{
    int node = 1;
    while (node < 256)
        node = node * 2 + get_bit(c, &tree[node]);
    return node - 256;
}

static uint32_t hash4(const uint8_t *p)
{
    uint32_t v;
    memcpy(&v, p, 4);
    return v * 2654435761u >> (32 - HASH_BITS);
}

static size_t compress(const uint8_t *text, uint8_t *out)
{
    static int head[1 << HASH_BITS], prev[BLOCK];
    Model *m = new_model();
    Coder c = {0, UINT32_MAX, 0, out};
    int last = 0;
    memset(head, -1, sizeof head);
    for (int at = 0; at < BLOCK;) {
        int best = 1, dist = 0, room = BLOCK - at < MAX_MATCH ? BLOCK - at : MAX_MATCH;
        int from = room >= MIN_MATCH ? head[hash4(text + at)] : -1;
        for (int tries = CHAIN; tries-- && from >= 0 && at - from < WINDOW; from = prev[from]) {
            int len = 0;
            while (len < room && text[from + len] == text[at + len])
                len++;
            if (len >= MIN_MATCH && len > best)
                best = len, dist = at - from;
        }
        put_bit(&c, &m->is_match[last], dist != 0);
        last = dist != 0;
        if (dist) {
            put_byte(&c, m->length, best - MIN_MATCH);
            put_byte(&c, m->dist_hi, dist >> 8);
            put_byte(&c, m->dist_lo, dist & 255);
        } else {
            put_byte(&c, m->literal[at ? text[at - 1] : 0], text[at]);
        }
        for (; best--; at++) {
            if (at + MIN_MATCH > BLOCK)
                continue;
            uint32_t h = hash4(text + at);
            prev[at] = head[h];
            head[h] = at;
        }
    }
    for (int shift = 24; shift >= 0; shift -= 8)
        *c.at++ = c.low >> shift;
    free(m);
    return c.at - out;
}

static void expand(uint8_t *in, uint8_t *text)
{
    Model *m = new_model();
    Coder c = {0, UINT32_MAX, 0, in};
    for (int i = 0; i < 4; i++)
        c.code = c.code << 8 | *c.at++;
    for (int at = 0, last = 0; at < BLOCK;) {
        last = get_bit(&c, &m->is_match[last]);
        if (last) {
            int len = get_byte(&c, m->length) + MIN_MATCH;
            int dist = get_byte(&c, m->dist_hi) << 8;
            dist |= get_byte(&c, m->dist_lo);
            for (; len--; at++)
                text[at] = text[at - dist];
        } else {
            text[at] = get_byte(&c, m->literal[at ? text[at - 1] : 0]);
            at++;
        }
    }
    free(m);
}

static uint64_t fnv(uint64_t h, const uint8_t *p, size_t n)
{
    while (n--)
        h = (h ^ *p++) * 1099511628211u;
    return h;
}

int main(int argc, char **argv)
{
    int blocks = argc > 1 ? atoi(argv[1]) : 1;
    uint8_t *text = alloc(BLOCK), *packed = alloc(2 * BLOCK), *back = alloc(BLOCK);
    uint64_t text_sum = 14695981039346656037u, packed_sum = text_sum, total = 0;
    for (int w = 0; w < WORDS; w++)
        for (int i = 0, len = 2 + next() % 9; i < len; i++)
            words[w][i] = 'a' + next() % 26;
    for (int b = 0; b < blocks; b++) {
        make_text(text);
        size_t size = compress(text, packed);
        expand(packed, back);
        if (memcmp(text, back, BLOCK) != 0) {
            fprintf(stderr, "round trip failed in block %d\n", b);
            return 1;
        }
        total += size;
        text_sum = fnv(text_sum, back, BLOCK);
        packed_sum = fnv(packed_sum, packed, size);
    }
    printf("blocks %d\npacked bytes %" PRIu64 "\n", blocks, total);
    printf("text %" PRIu64 "\npacked %" PRIu64 "\n", text_sum, packed_sum);
    free(text), free(packed), free(back);
    return 0;
}
