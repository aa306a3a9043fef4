/* Reading a guest's string that is a rope: Kotlin concatenates by making a node that holds the right part's characters
 * and points to the left part, and flattens it only when a character is asked for.
 *
 * A rope is known by its structure, since optimised modules have no names. Its type has one mutable field of that very
 * type, one mutable array of i16, and otherwise only i32s and immutable references. In every node, one of the i32s is
 * the length of the text so far. */
#pragma once

#include "runtime/heap/object.h"

/* False if the struct is no rope. Otherwise copies the start of its text, and sets `count` to the units copied.
 * Each node that is visited uses up one of `fuel`, and without fuel nothing is a rope. Not a safepoint. */
MUST_CHECK bool rope_read(gc_ref object, uint16_t *units, size_t capacity, size_t *count, uint32_t *fuel);
