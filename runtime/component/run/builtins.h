/* The core functions that `canon` defines. */
#pragma once

#include "runtime/component/linked.h"

/* Gives the built-in its code. */
void builtin_implement(struct builtin *builtin);
