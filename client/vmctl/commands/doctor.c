/* doctor: what this host and its daemon have and lack, ending with a guest run through a private daemon. */
#include "base/library.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/private_daemon.h"
#include "config/file.h"
#include "config/libraries.h"
#include "config/version.h"
#include "proto/grpc.h"
#include "proto/message.h"

#include <ares.h>
#include <curl/curl.h>
#include <errno.h>
#include <linux/landlock.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_FAILED };

enum {
    ENOUGH_FILES = 16384,
    ENOUGH_PROCESSES = 8192,
    USUAL_MAP_COUNT = 65530,
    STRICT_OVERCOMMIT = 2,
    REMEDY_COLUMN = 9
};

struct finding {
    enum verdict verdict;
    const char *detail; /* NULL if the check does not apply. */
    const char *remedy; /* Shown unless all is well. */
};

static struct finding judge(bool is_well, enum verdict otherwise, const char *detail, const char *remedy)
{
    return (struct finding){is_well ? VERDICT_OK : otherwise, detail, is_well ? NULL : remedy};
}

/* The first line of a file of the kernel's, or "unknown". */
static const char *kernel_setting(struct cli *cli, const char *path)
{
    struct fault fault;
    if (!file_read(path, MIB, cli_scratch(cli), &fault))
        return "unknown";
    const char *text = (const char *)cli->scratch.data;
    return arena_format(&cli->arena, "%.*s", (int)strcspn(text, "\n"), text);
}

static struct finding check_seccomp(struct cli *cli)
{
    (void)cli;
    bool is_there = syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(uint32_t){SECCOMP_RET_KILL_PROCESS}) == 0;
    return judge(is_there, VERDICT_FAILED, is_there ? "filters are available" : strerror(errno),
                 "Use a kernel with CONFIG_SECCOMP_FILTER, and a container profile that allows the seccomp call.");
}

static struct finding check_landlock(struct cli *cli)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return judge(version > 0, VERDICT_WARNING,
                 version > 0 ? arena_format(&cli->arena, "version %ld", version) : strerror(errno),
                 "It is a second barrier behind seccomp: use Linux 5.13 or later, with landlock in its lsm= list.");
}

static struct finding check_executable_memory(struct cli *cli)
{
    (void)cli;
    int fd = memfd_create("code", MFD_CLOEXEC);
    void *code = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    struct finding finding =
        judge(code != MAP_FAILED, VERDICT_FAILED, code != MAP_FAILED ? "a memfd can hold code" : strerror(errno),
              "Turn off MemoryDenyWriteExecute, and let SELinux or AppArmor allow executable shared memory.");
    if (code != MAP_FAILED)
        munmap(code, 1);
    if (fd >= 0)
        close(fd);
    return finding;
}

static struct finding check_membarrier(struct cli *cli)
{
    (void)cli;
    long supported = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    bool is_there = supported > 0 && supported & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
    return judge(is_there, VERDICT_FAILED, is_there ? "available" : "not available",
                 "Use a kernel with CONFIG_MEMBARRIER, and a container profile that allows the membarrier call.");
}

static struct finding judge_limit(struct cli *cli, int resource, rlim_t enough, enum verdict otherwise,
                                  const char *remedy)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    /* The daemon raises its own limit on files as far as it may. */
    rlim_t value = resource == RLIMIT_NOFILE ? limit.rlim_max : limit.rlim_cur;
    return judge(value >= enough, otherwise,
                 value == RLIM_INFINITY ? "unlimited"
                                        : arena_format(&cli->arena, "at most %s", figure_number(value).text),
                 remedy);
}

static struct finding check_address_space(struct cli *cli)
{
    return judge_limit(
        cli, RLIMIT_AS, RLIM_INFINITY, VERDICT_WARNING,
        "Workers reserve far more addresses than they use: run `ulimit -v unlimited`, or set LimitAS=infinity.");
}

static struct finding check_file_size(struct cli *cli)
{
    return judge_limit(
        cli, RLIMIT_FSIZE, RLIM_INFINITY, VERDICT_WARNING,
        "Workers keep code in a large, sparse memfd: run `ulimit -f unlimited`, or set LimitFSIZE=infinity.");
}

static struct finding check_files(struct cli *cli)
{
    return judge_limit(cli, RLIMIT_NOFILE, ENOUGH_FILES, VERDICT_WARNING,
                       "Each connection and each worker takes one: raise `ulimit -Hn`, or LimitNOFILE.");
}

static struct finding check_processes(struct cli *cli)
{
    return judge_limit(cli, RLIMIT_NPROC, ENOUGH_PROCESSES, VERDICT_WARNING,
                       "Each tenant takes a process and a few threads: raise `ulimit -u`, or LimitNPROC and TasksMax.");
}

static struct finding check_overcommit(struct cli *cli)
{
    const char *mode = kernel_setting(cli, "/proc/sys/vm/overcommit_memory");
    return judge(
        strtol(mode, NULL, 10) != STRICT_OVERCOMMIT, VERDICT_WARNING, mode,
        "Strict accounting refuses memory that guests reserve and never touch: run `sysctl vm.overcommit_memory=0`.");
}

static struct finding check_map_count(struct cli *cli)
{
    const char *count = kernel_setting(cli, "/proc/sys/vm/max_map_count");
    return judge(strtol(count, NULL, 10) >= USUAL_MAP_COUNT, VERDICT_WARNING, count,
                 "Each instance and each stack takes some: run `sysctl vm.max_map_count=262144`.");
}

static struct finding check_huge_pages(struct cli *cli)
{
    const char *modes = kernel_setting(cli, "/sys/kernel/mm/transparent_hugepage/enabled");
    return judge(strstr(modes, "[always]") || strstr(modes, "[madvise]"), VERDICT_WARNING, modes,
                 "Large heaps run faster with them: write madvise to /sys/kernel/mm/transparent_hugepage/enabled.");
}

#define CURL_FUNCTIONS(X) X(curl_version_info)
LIBRARY(curl, SONAME_CURL, CURL_FUNCTIONS);
#define ARES_FUNCTIONS(X) X(ares_version)
LIBRARY(ares, SONAME_ARES, ARES_FUNCTIONS);

static struct finding check_outbound(struct cli *cli)
{
    struct fault fault;
    if (!curl_load(&fault) || !ares_load(&fault))
        return (struct finding){VERDICT_WARNING, arena_format(&cli->arena, "%s", fault.message),
                                "Guests cannot make HTTP requests: install libcurl and c-ares."};
    const curl_version_info_data *about = curl.curl_version_info(CURLVERSION_NOW);
    if (about->cainfo && access(about->cainfo, R_OK) != 0)
        return (struct finding){VERDICT_WARNING, arena_format(&cli->arena, "%s: %s", about->cainfo, strerror(errno)),
                                "Guests cannot reach public hosts by HTTPS: install ca-certificates."};
    return (struct finding){
        .detail = arena_format(&cli->arena, "libcurl %s, c-ares %s", about->version, ares.ares_version(NULL))};
}

/* Leaves the daemon's description in cli->reply, or NULL, for the checks that follow. */
static struct finding check_daemon(struct cli *cli)
{
    Tenure__V1__GetDaemonRequest request = TENURE__V1__GET_DAEMON_REQUEST__INIT;
    const Tenure__V1__Daemon *daemon = cli->reply =
        cli_try_connect(cli) ? tenure_call(cli->client, "GetDaemon", &request.base, 5000, &cli->status) : NULL;
    tenure_disconnect(cli->client);
    cli->client = NULL;
    if (daemon)
        return judge(strcmp(daemon->version, TENURE_VERSION) == 0, VERDICT_WARNING,
                     arena_format(&cli->arena, "version %s answers", daemon->version),
                     "This vmctl is version " TENURE_VERSION ": restart the daemon after an upgrade.");
    if (cli->status.code == GRPC_PERMISSION_DENIED)
        return (struct finding){.detail = "it answers, and you are not an operator"};
    return (struct finding){
        VERDICT_WARNING, arena_format(&cli->arena, "%s", cli->status.message),
        cli->status.code == GRPC_UNAUTHENTICATED
            ? "Set TENURE_TOKEN, or run vmctl as root or as the daemon's user."
            : "Start it with `systemctl start tenure` or `tenured`, or give --addr. `vmctl run` needs none."};
}

static struct finding check_store(struct cli *cli)
{
    const Tenure__V1__Daemon *daemon = cli->reply;
    if (!daemon)
        return (struct finding){0};
    if (!*daemon->store)
        return judge(daemon->declared_only, VERDICT_WARNING, "in memory",
                     "Instances, buckets and uploads end with the daemon: set `state_dir` or `store`.");
    return judge(!daemon->store_is_away, VERDICT_FAILED, daemon->store,
                 "The database does not answer: check PostgreSQL, and look for the cause in the daemon's log.");
}

static struct finding check_fleet(struct cli *cli)
{
    const Tenure__V1__Daemon *daemon = cli->reply;
    if (!daemon || !daemon->n_others)
        return (struct finding){0};
    for (size_t i = 0; i < daemon->n_others; i++) {
        const Tenure__V1__FleetMember *other = daemon->others[i];
        if (strcmp(other->version, daemon->version) != 0)
            return (struct finding){VERDICT_WARNING,
                                    arena_format(&cli->arena, "%s runs version %s", other->host, other->version),
                                    "Finish the upgrade, so that all daemons run one version."};
    }
    return (struct finding){.detail = arena_format(&cli->arena, "%zu daemons of one version", daemon->n_others + 1)};
}

static struct finding check_http(struct cli *cli)
{
    const Tenure__V1__Daemon *daemon = cli->reply;
    if (!daemon)
        return (struct finding){0};
    const char *addresses = daemon->n_http_addresses ? daemon->http_addresses[0] : "off, since `http` is not set";
    for (size_t i = 1; i < daemon->n_http_addresses; i++)
        addresses = arena_format(&cli->arena, "%s, %s", addresses, daemon->http_addresses[i]);
    return (struct finding){.detail = addresses};
}

static void run_trial_guest(void *context)
{
    struct cli *cli = context;
    Tenure__V1__CompileRequest compile = TENURE__V1__COMPILE_REQUEST__INIT;
    Tenure__V1__ExecuteRequest execute = TENURE__V1__EXECUTE_REQUEST__INIT;
    compile.name = execute.module = "trial";
    compile.source = field_of_bytes(bytes_of_string(
        "(module (import \"tenure\" \"gc\" (func $gc)) (type $box (struct (field i32))) (memory 1)"
        "  (func (export \"_start\") (result i32) (struct.new $box (i32.const 7)) (call $gc) (struct.get $box 0)))"));
    private_daemon_start(cli, &(word_list){0}, NULL);
    cli_call(cli, "Compile", &compile.base);
    Tenure__V1__ExecuteResponse *reply = cli_call(cli, "Execute", &execute.base);
    if (reply->n_results != 1 || reply->results[0]->i32 != 7)
        cli_fail(cli, "it gave the wrong result");
}

static struct finding check_guest(struct cli *cli)
{
    struct fault fault;
    if (arena_run(&cli->arena, run_trial_guest, cli, &fault))
        return (struct finding){.detail = arena_format(&cli->arena, "ran through %s", private_daemon_path(cli))};
    return (struct finding){
        VERDICT_FAILED, arena_format(&cli->arena, "%s", *fault.message ? fault.message : cli->status.message),
        "Fix what failed above, and see that vmctl, tenured and tenure-worker come from the same build."};
}

void command_doctor(struct cli *cli)
{
    static const char *const verdicts[] = {"ok", "warning", "failed"};
    static const struct {
        const char *name;
        struct finding (*check)(struct cli *cli);
    } checks[] = {
        {"seccomp", check_seccomp},
        {"landlock", check_landlock},
        {"executable memory", check_executable_memory},
        {"membarrier", check_membarrier},
        {"address space", check_address_space},
        {"file size", check_file_size},
        {"open files", check_files},
        {"processes", check_processes},
        {"vm.overcommit_memory", check_overcommit},
        {"vm.max_map_count", check_map_count},
        {"huge pages", check_huge_pages},
        {"outbound requests", check_outbound},
        {"daemon", check_daemon},
        {"store", check_store},
        {"fleet", check_fleet},
        {"http", check_http},
        {"trial guest", check_guest},
    };
    json_t *all = cli->wants_json ? json_array() : NULL;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        struct finding finding = checks[i].check(cli);
        if (!finding.detail)
            continue;
        if (finding.verdict == VERDICT_FAILED)
            cli->exit_code = EXIT_CODE_FAILURE;
        if (cli->wants_json) {
            json_array_append_new(all, json_pack("{s:s, s:s, s:o, s:s*}", "name", checks[i].name, "verdict",
                                                 verdicts[finding.verdict], "detail", json_of_text(finding.detail),
                                                 "remedy", finding.remedy));
            continue;
        }
        text_line(stdout, "%-*s%s: %s", REMEDY_COLUMN, verdicts[finding.verdict], checks[i].name, finding.detail);
        if (finding.remedy) {
            printf("%*s", REMEDY_COLUMN, "");
            text_print_wrapped(finding.remedy, REMEDY_COLUMN);
        }
    }
    if (cli->wants_json)
        json_print(cli, json_pack("{s:o}", "checks", all));
}
