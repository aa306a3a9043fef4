/* Every flag of vmctl. A flag means the same to each command that takes it. */
#pragma once

#include "base/common.h"

/* Constant, name, letter, what its value is called (NULL if it has none), environment variable, help. */
#define GLOBAL_FLAGS(X)                                                                                               \
    X(ADDR, "addr", 'a', "ADDRESS", "TENURE_ADDR",                                                                    \
      "The daemon: unix:PATH or HOST:PORT. Default: yours, else the system's.")                                       \
    X(TENANT, "tenant", 't', "TENANT", "TENURE_TENANT",                                                               \
      "The tenant to act for. Default: the token's own, else default.")                                               \
    X(OUTPUT, "output", 'o', "FORMAT", NULL, "text (the default) or json.")                                           \
    X(TIMEOUT, "timeout", 0, "DURATION", NULL, "A deadline for each request, such as 500ms.")                         \
    X(TOKEN_FILE, "token-file", 0, "FILE", NULL, "Reads the token from a file, instead of from TENURE_TOKEN.")        \
    X(TLS, "tls", 0, NULL, NULL, "Uses TLS, which is the default beyond loopback and with a certificate.")            \
    X(PLAINTEXT, "plaintext", 0, NULL, NULL, "Uses no TLS, even beyond loopback.")                                    \
    X(CA_FILE, "ca-file", 0, "FILE", "TENURE_CA_FILE", "The authorities to trust. Default: the system's.")            \
    X(CERT_FILE, "cert-file", 0, "FILE", "TENURE_CERT_FILE", "A client certificate, for a daemon that asks for one.") \
    X(KEY_FILE, "key-file", 0, "FILE", "TENURE_KEY_FILE", "The client certificate's private key.")                    \
    X(SERVER_NAME, "server-name", 0, "NAME", NULL, "What the daemon's certificate must name. Default: the host.")     \
    X(HELP, "help", 'h', NULL, NULL, "Shows help, with examples.")                                                    \
    X(VERSION, "version", 0, NULL, NULL, "Shows the version.")

#define COMMAND_FLAGS(X)                                                                                             \
    X(SET, "set", 0, "KEY=VALUE", NULL, "A setting; see `vmctl help settings`. May be repeated.")                    \
    X(UNSET, "unset", 0, "KEY", NULL, "Returns a setting to its default. May be repeated.")                          \
    X(ENV, "env", 'e', "KEY=VALUE", NULL, "A variable for the guest; KEY alone passes on yours. May be repeated.")   \
    X(DIR, "dir", 0, "HOST[::GUEST][:ro]", NULL,                                                                     \
      "A folder for the guest, at GUEST or else under the same path; :ro makes it read-only. May be repeated.")      \
    X(LISTEN, "listen", 0, "HOST:PORT", NULL, "Where to serve. Default: 127.0.0.1:8080. Port 0 takes a free one.")   \
    X(INVOKE, "invoke", 0, "FUNCTION", NULL, "Calls this export instead of _start, with the ARGs as its arguments.") \
    X(STATS, "stats", 0, NULL, NULL, "Reports time and memory on stderr afterwards.")                                \
    X(NO_STDIN, "no-stdin", 'n', NULL, NULL, "Gives the guest an empty stdin, and leaves yours unread.")             \
    X(NAME, "name", 0, "NAME", NULL, "The module's name. Default: the file's, without its ending.")                  \
    X(MODULE, "module", 0, "MODULE", NULL,                                                                           \
      "Takes every instance that runs another version of this module; NAME is then left out.")                       \
    X(DIGEST, "digest", 0, "DIGEST", NULL, "A version from `module history`. Default: the current one.")             \
    X(INSTANCE, "instance", 'i', "NAME", NULL, "Calls a named instance; MODULE is then left out.")                   \
    X(INSTANCE_ID, "instance-id", 0, "ID", NULL, "Fails unless the instance is the very one that got this id.")      \
    X(CREATE, "create", 0, NULL, NULL, "Makes the instance if it is missing; MODULE is then given.")                 \
    X(IDEMPOTENCY_KEY, "idempotency-key", 0, "KEY", NULL,                                                            \
      "If a call on the instance had this key, shows its reply and runs nothing.")                                   \
    X(VOLATILE, "volatile", 0, NULL, NULL, "Keeps it in memory only, so that a restart or a failed call ends it.")   \
    X(IDLE_TIMEOUT, "idle-timeout", 0, "DURATION", NULL,                                                             \
      "Deletes the instance once no call has reached it for this long.")                                             \
    X(CALLS_ONLY, "calls-only", 0, NULL, NULL, "The token may call guests and do nothing else.")                     \
    X(ALL_TENANTS, "all-tenants", 0, NULL, NULL, "A calls-only token for every tenant; TENANT is then left out.")    \
    X(OPERATOR, "operator", 0, NULL, NULL, "An operator's token; TENANT is then left out.")                          \
    X(NOTE, "note", 0, "TEXT", NULL, "What the token is for.")                                                       \
    X(EXPIRES_IN, "expires-in", 0, "DURATION", NULL,                                                                 \
      "How long the token is good for, such as 90d. Default: for ever.")                                             \
    X(WAIT, "wait", 0, "DURATION", NULL, "How long to wait for a daemon that is starting.")                          \
    X(FOLLOW, "follow", 'f', NULL, NULL, "Goes on showing new entries.")                                             \
    X(ALL, "all", 0, NULL, NULL, "Lists every row, or deletes every key.")                                           \
    X(RETAINERS, "retainers", 0, "TYPE", NULL, "Shows what keeps objects of this type alive.")                       \
    X(DURATION, "duration", 'd', "DURATION", NULL, "How long to sample. Default: 5s.")                               \
    X(HERTZ, "hertz", 0, "COUNT", NULL, "Samples a second. Default: 99.")                                            \
    X(PPROF, "pprof", 0, "FILE", NULL, "Writes the samples for `go tool pprof`.")                                    \
    X(FOLDED, "folded", 0, "FILE", NULL, "Writes the samples as folded stacks for flame graphs; - is stdout.")       \
    X(INTERVAL, "interval", 0, "DURATION", NULL, "The time between two readings. Default: 1s.")                      \
    X(SORT, "sort", 0, "COLUMN", NULL, "The column to order by. Default: cpu.")                                      \
    X(ONCE, "once", 0, NULL, NULL, "Prints one table and exits, as it does when stdout is not a terminal.")

#define FLAG_ENUMERATOR(constant, ...) FLAG_##constant,
enum flag { GLOBAL_FLAGS(FLAG_ENUMERATOR) COMMAND_FLAGS(FLAG_ENUMERATOR) FLAG_COUNT };

typedef uint64_t flag_set;
static_assert(FLAG_COUNT <= 64, "a set of flags fits in a word");

#define WITH(constant) ((flag_set)1 << FLAG_##constant)
#define FLAG_MEMBER(constant, ...) | WITH(constant)
#define FLAGS_GLOBAL (0 GLOBAL_FLAGS(FLAG_MEMBER))

struct flag_row {
    const char *name;
    char letter;
    const char *value_name, *variable, *help;
};

extern const struct flag_row flag_rows[FLAG_COUNT];

static inline bool flag_set_has(flag_set set, enum flag flag)
{
    return set >> flag & 1;
}
