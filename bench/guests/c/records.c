/* What C tools spend their time on: malloc, string functions, formatting, a search tree and qsort's indirect calls.
 * Usage: records THOUSANDS_OF_RECORDS */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct record {
    struct record *child[2];
    uint32_t priority;
    double total;
    char key[];
};

static uint32_t next_random(void)
{
    static uint64_t state = 9;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

/* A treap. */
static struct record *insert(struct record *node, const char *key, double amount)
{
    if (!node) {
        size_t size = strlen(key) + 1;
        node = allocate(sizeof *node + size);
        node->priority = next_random();
        memcpy(node->key, key, size);
    }
    int order = strcmp(key, node->key), side = order > 0;
    if (order == 0) {
        node->total += amount;
        return node;
    }
    struct record *child = node->child[side] = insert(node->child[side], key, amount);
    if (child->priority <= node->priority)
        return node;
    node->child[side] = child->child[!side];
    child->child[!side] = node;
    return child;
}

static struct record **flatten(struct record *node, struct record **to)
{
    if (!node)
        return to;
    to = flatten(node->child[0], to);
    *to = node;
    return flatten(node->child[1], to + 1);
}

static int by_total(const void *left, const void *right)
{
    const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total) : strcmp(a->key, b->key);
}

static uint64_t run_batch(size_t count, uint64_t checksum)
{
    struct record *root = NULL;
    for (size_t i = 0; i < count; i++) {
        char line[64];
        uint32_t region = next_random() % 50, customer = next_random() % 400, cents = next_random() % 100000;
        snprintf(line, sizeof line, "region-%02" PRIu32 "/customer-%" PRIx32 ",%.2f", region, customer, cents / 100.0);
        char *comma = strchr(line, ',');
        *comma = '\0';
        root = insert(root, line, strtod(comma + 1, NULL));
    }
    struct record **sorted = allocate((count + 1) * sizeof *sorted);
    size_t distinct = flatten(root, sorted) - sorted;
    qsort(sorted, distinct, sizeof *sorted, by_total);
    for (size_t i = 0; i < distinct; i++) {
        checksum = checksum * 31 + (uint64_t)sorted[i]->total + strlen(sorted[i]->key);
        free(sorted[i]);
    }
    free(sorted);
    return checksum;
}

int main(int argc, char **argv)
{
    uint64_t checksum = 0;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left -= 20)
        checksum = run_batch(1000 * (left < 20 ? left : 20), checksum);
    printf("checksum %" PRIu64 "\n", checksum);
    return 0;
}
