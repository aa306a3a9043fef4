/* Modules in the text format. */
#include "tests/fuzz/modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0 && data[0] != 0)
        check_module((struct bytes){data, size});
    return 0;
}
