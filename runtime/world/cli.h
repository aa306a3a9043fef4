#pragma once

#include "runtime/world/face.h"

/* A list<tuple<string, string>> of variables, each of which is NAME=VALUE. It may point into them. */
struct component_value cli_variables_value(struct host_call *call, struct wasi_strings variables);
