#include "runtime/world/world.h"

const struct host_world tenure_world = {0};
