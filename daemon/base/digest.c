/* SHA-256, through Nettle, which is as fast as OpenSSL's and loads in a tenth of the time. */
#include "daemon/base/digest.h"

#include "base/text.h"

#include <nettle/sha2.h>

static_assert(DIGEST_SIZE == 2 * SHA256_DIGEST_SIZE + 1, "two digits a byte");

void digest_of(struct bytes data, char digest[DIGEST_SIZE])
{
    struct sha256_ctx context;
    uint8_t hash[SHA256_DIGEST_SIZE];
    sha256_init(&context);
    sha256_update(&context, data.size, data.data);
    sha256_digest(&context, sizeof hash, hash);
    text_hex(digest, hash, sizeof hash);
}
