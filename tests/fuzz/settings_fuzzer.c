/* The daemon's configuration file, and each of its lines as the argument of --set. */
#include "config/config.h"
#include "tests/fuzz/fuzzer.h"

#include <stdlib.h>

static void check_assignment(const char *assignment)
{
    struct settings before = settings_default(), after = before;
    struct fault fault;
    if (!settings_assign(&after, assignment, &fault)) {
        check_refusal(&fault);
        assert(settings_equal(&before, &after));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fault fault;
    struct config *config = config_parse((struct bytes){data, size}, "/etc/tenure/tenure.yaml", &fault);
    if (config)
        config_free(config);
    else
        check_refusal(&fault);

    char *text = strndup((const char *)data, size), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, '='))
            check_assignment(line);
    free(text);
    return 0;
}
