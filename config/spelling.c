/* Edit distance, for suggestions in error messages. */
#include "config/spelling.h"

#include <ctype.h>

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours each count as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strnlen(a, LONGEST_WORD), b_size = strnlen(b, LONGEST_WORD);
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

/* People also shorten a name ("mem") or leave out its group ("pause_goal"). */
static size_t distance_between(const char *word, const char *candidate)
{
    size_t distance = edit_distance(word, candidate);
    const char *dot = strrchr(candidate, '.');
    if (dot)
        distance = MIN(distance, edit_distance(word, dot + 1) + 1);
    if (strlen(word) >= 3 && strncmp(word, candidate, strlen(word)) == 0)
        distance = MIN(distance, 1);
    return distance;
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
    size_t distance = distance_between(spelling->word, candidate);
    if (!spelling->nearest || distance < spelling->distance) {
        spelling->nearest = candidate;
        spelling->distance = distance;
    }
}

bool spelling_is_close(const struct spelling *spelling)
{
    return spelling->nearest && spelling->distance <= 1 + strlen(spelling->word) / 3;
}
