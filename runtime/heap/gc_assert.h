/* Assertions that are too hot for the default build, such as those in accessors and barriers. They run in builds with
 * a sanitizer, and with -DGC_DEBUG. Elsewhere the condition is compiled but never evaluated. */
#pragma once

#include "base/common.h"

#if defined(GC_DEBUG) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define GC_ASSERT(condition) assert(condition)
#else
#define GC_ASSERT(condition) ((void)sizeof(!(condition)))
#endif
