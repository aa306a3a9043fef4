/* Shows what the optimiser makes of a function, and checks that it still does what its baseline code does. */
#pragma once

#include "tests/support/guest.h"

/* The module has a function $subject, exported as "f", from an i32 to an i32. It keeps no state between calls. */
struct subject {
    const char *text;
    int32_t usual;  /* The argument that the profile is taken with. */
    int32_t result; /* For that argument. */
};

/* Optimises the subject without the passes in `disabled`, and returns its last graph as text, for the caller to free.
 * Values are all called "v" there, and blocks "b". Fails the test unless the code gives the results and traps of
 * baseline code, for a range of arguments. */
char *optimized_graph(struct subject subject, const char *disabled);

unsigned count_in(const char *text, const char *part);
