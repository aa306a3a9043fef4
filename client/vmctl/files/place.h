/* A path inside a folder, reached without following any link, and what can be put there. Each function that returns
 * false leaves the reason in errno. */
#pragma once

#include "base/file_entry.h"

#include <sys/stat.h>

struct place {
    char path[FILE_PATH_LONGEST + 1];
    const char *name; /* The last one of `path`. */
    int directory;    /* That holds it, or -1. */
};

/* `path` has passed file_entry_check. Close the place even if this fails. */
bool place_open(struct place *place, int folder, struct bytes path);
/* The same, but makes the directories on the way that are missing. */
bool place_open_making_directories(struct place *place, int folder, struct bytes path);
void place_close(struct place *place);

bool place_stat(const struct place *place, struct stat *status);

/* Succeeds if one is there already. */
bool place_make_directory(const struct place *place, uint32_t mode);
bool place_set_modified(const struct place *place, uint64_t modified);

/* A file or link is written under a temporary name beside its place, and then committed or discarded. */
struct draft {
    char name[32];
};

bool draft_write(struct draft *draft, const struct place *place, const struct file_entry *entry);
bool draft_commit(const struct draft *draft, const struct place *place);
void draft_discard(const struct draft *draft, const struct place *place);
