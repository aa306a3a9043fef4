/* A tenant's counters, read and shown. */
#pragma once

#include "client/tenure/client.h"

#include <stdio.h>

/* The sum of the entries of `map` in GcStats whose keys start with `prefix`. */
uint64_t stats_sum(const Tenure__V1__GcStats *stats, const char *map, const char *prefix);

/* The upper bound of the bucket that holds the given quantile of what was recorded after `earlier`, which may be
 * NULL. Gives 0 if nothing was, and UINT64_MAX for the bucket above all bounds. */
uint64_t stats_quantile(const Tenure__V1__Histogram *histogram, const Tenure__V1__Histogram *earlier, double quantile);

void stats_print(FILE *file, const Tenure__V1__GcStats *stats);
