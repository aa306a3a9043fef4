/* SHA-256, through OpenSSL. */
#include "daemon/base/digest.h"

#include "daemon/base/memory.h"
#include "daemon/base/text.h"
#include "runtime/base/library.h"

#include <openssl/sha.h>

#define FUNCTIONS(X) X(SHA256)
LIBRARY(crypto, "libcrypto.so.3", FUNCTIONS);

bool digest_of(struct bytes data, char digest[DIGEST_SIZE], struct fault *fault)
{
    uint8_t hash[SHA256_DIGEST_LENGTH];
    static_assert(DIGEST_SIZE == 2 * sizeof hash + 1, "two digits a byte");
    if (!crypto_load(fault))
        return false;
    if (!crypto.SHA256(data.data, data.size, hash))
        return memory_fail(fault);
    text_hex(digest, hash, sizeof hash);
    return true;
}
