/* tenure-wast: runs scripts in the format of the WebAssembly test suite. */
#include "config/file.h"
#include "config/version.h"
#include "tests/component/script.h"
#include "tests/wast/runner.h"

#include <getopt.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const char usage[] = "usage: tenure-wast [--set KEY=VALUE]... FILE.wast...\n"
                            "Runs WebAssembly test scripts. The settings are a tenant's, with memory=16GiB.\n";

static _Noreturn void refuse(const char *complaint)
{
    fprintf(stderr, "tenure-wast: %s\n", complaint);
    exit(EXIT_USAGE);
}

static struct settings parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"set", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    struct settings settings = settings_default();
    settings.memory = 16 * GIB;
    struct fault fault;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            if (!settings_assign(&settings, optarg, &fault))
                refuse(fault.message);
            break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        case 'v': puts("tenure-wast " TENURE_VERSION); exit(EXIT_SUCCESS);
        default: fputs(usage, stderr); exit(EXIT_USAGE);
        }
    }
    if (optind == argc)
        refuse("name at least one script (see --help)");
    return settings;
}

static void run_file(const char *path, const struct settings *settings, struct tally *tally)
{
    struct buffer text = {0};
    struct fault fault;
    if (file_read(path, GIB, &text, &fault)) {
        struct bytes script = buffer_bytes(&text);
        (component_script_is(script) ? component_script_run : runner_run_script)(path, script, settings, tally, stdout);
    } else {
        tally->failed++;
        puts(fault.message);
    }
    buffer_free(&text);
}

int main(int argc, char **argv)
{
    struct settings settings = parse_options(argc, argv);
    struct tally tally = {0};
    for (int i = optind; i < argc; i++)
        run_file(argv[i], &settings, &tally);
    printf("%u passed, %u failed\n", tally.passed, tally.failed);
    return tally.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
