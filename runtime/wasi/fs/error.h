/* Why an operation on files has failed. Each face has its own numbers for these. */
#pragma once

enum fs_error {
    FS_OK,
    FS_BUSY,
    FS_EXISTS,
    FS_ILLEGAL_BYTES,
    FS_INVALID,
    FS_IS_DIRECTORY,
    FS_LOOP,
    FS_NAME_TOO_LONG,
    FS_NO_ENTRY,
    FS_NO_SPACE,
    FS_NOT_DIRECTORY,
    FS_NOT_EMPTY,
    FS_NOT_PERMITTED,
    FS_READ_ONLY,
    FS_TOO_LARGE,
    FS_ERROR_COUNT
};
