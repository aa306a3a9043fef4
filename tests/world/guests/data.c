/* Passes calls on to wasi:logging, wasi:config and wasi:keyvalue. It opens the bucket `shelf` once, and keeps it. */
#define HEAP_PAGES 64 /* For the largest operation on a bucket. */
#include "tests/world/guests/abi.h"

#define DRAFT(interface, name) IMPORT("wasi:keyvalue/" interface "@0.2.0-draft", name)
#define DRAFT2(interface, name) IMPORT("wasi:keyvalue/" interface "@0.2.0-draft2", name)

typedef uint32_t handle;

IMPORT("wasi:logging/logging@0.1.0-draft", "log") void log_line(int level, const char *, size_t, const char *, size_t);
IMPORT("wasi:config/store@0.2.0-draft", "get-all") void get_variables(void *out);
IMPORT("wasi:config/store@0.2.0-draft", "get") void get_by_draft(const char *name, size_t size, void *out);
IMPORT("wasi:config/store@0.2.0-draft-2024-09-27", "get") void get_by_date(const char *name, size_t size, void *out);
IMPORT("wasi:config/store@0.2.0-rc.1", "get") void get_by_candidate(const char *name, size_t size, void *out);

DRAFT("store", "open") void open_draft(const char *name, size_t size, void *out);
DRAFT("store", "[method]bucket.list-keys") void list_draft(handle bucket, bool has_cursor, uint64_t, void *out);
DRAFT("atomics", "increment") void increment_draft(handle bucket, const char *, size_t, uint64_t delta, void *out);

DRAFT2("store", "open") void open_bucket(const char *name, size_t size, void *out);
DRAFT2("store", "[method]bucket.set") void set_key(handle bucket, const char *, size_t, const char *, size_t, void *);
DRAFT2("store", "[method]bucket.list-keys")
void list_after(handle bucket, bool has_cursor, const char *, size_t, void *);
DRAFT2("atomics", "increment") void increment_key(handle bucket, const char *, size_t, int64_t delta, void *out);
DRAFT2("atomics", "[static]cas.new") void new_cas(handle bucket, const char *key, size_t size, void *out);
DRAFT2("atomics", "[method]cas.current") void get_current(handle cas, void *out);
DRAFT2("atomics", "swap") void swap_value(handle cas, const char *value, size_t size, void *out);

static handle shelf(bool is_first_draft)
{
    static handle buckets[2];
    if (!buckets[is_first_draft]) {
        (is_first_draft ? open_draft : open_bucket)(TEXT("shelf"), area);
        buckets[is_first_draft] = ok_at(1);
    }
    return buckets[is_first_draft];
}

/* For a function whose one argument beside the bucket is a string or a list. */
#define PASS_ON(function, export, interface, name)                                      \
    DRAFT2(interface, name) void host_##function(handle, const void *, size_t, void *); \
    EXPORT(export) void *function(const void *items, size_t count)                      \
    {                                                                                   \
        host_##function(shelf(false), items, count, area);                              \
        return area;                                                                    \
    }

PASS_ON(get, "get", "store", "[method]bucket.get")
PASS_ON(delete_key, "delete", "store", "[method]bucket.delete")
PASS_ON(exists, "exists", "store", "[method]bucket.exists")
PASS_ON(get_many, "get-many", "batch", "get-many")
PASS_ON(set_many, "set-many", "batch", "set-many")
PASS_ON(delete_many, "delete-many", "batch", "delete-many")

EXPORT("log") void write_log(int level, const char *context, size_t context_size, const char *text, size_t size)
{
    log_line(level, context, context_size, text, size);
}

EXPORT("variable") void *variable(int version, const char *name, size_t size)
{
    (version == 0 ? get_by_draft : version == 1 ? get_by_date : get_by_candidate)(name, size, area);
    return area;
}

EXPORT("variables") void *variables(void)
{
    get_variables(area);
    return area;
}

EXPORT("set") void *set(const char *key, size_t key_size, const char *value, size_t size)
{
    set_key(shelf(false), key, key_size, value, size, area);
    return area;
}

EXPORT("list-keys") void *list_keys(bool has_cursor, const char *cursor, size_t size)
{
    list_after(shelf(false), has_cursor, cursor, size, area);
    return area;
}

EXPORT("list-counted") void *list_counted(bool has_cursor, uint64_t cursor)
{
    list_draft(shelf(true), has_cursor, cursor, area);
    return area;
}

EXPORT("increment") void *increment(const char *key, size_t size, int64_t delta)
{
    increment_key(shelf(false), key, size, delta, area);
    return area;
}

EXPORT("increment-unsigned") void *increment_unsigned(const char *key, size_t size, uint64_t delta)
{
    increment_draft(shelf(true), key, size, delta, area);
    return area;
}

static handle cas;

EXPORT("watch") void *watch(const char *key, size_t size)
{
    new_cas(shelf(false), key, size, area);
    cas = ok_at(1);
    get_current(cas, area);
    return area;
}

/* After a failure, the next swap goes by what the key has become. */
EXPORT("swap") bool swap(const char *value, size_t size)
{
    swap_value(cas, value, size, area);
    require(area[0].tag == 0 || area[1].tag == 1);
    cas = area[2].number;
    return area[0].tag == 0;
}
