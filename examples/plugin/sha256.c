/* A plug-in that gives guests SHA-256, from OpenSSL.
 *
 *     cc -shared -fPIC -O2 -o sha256.so sha256.c -lcrypto */
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <tenure/native.h>

/* Between two pieces the call can be stopped. */
enum { PIECE_SIZE = 1 << 20 };

static EVP_MD *algorithm;

/* OpenSSL reads its configuration on first use, and later no file can be opened. */
static const char *initialize(void)
{
    algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
    return algorithm ? NULL : "OpenSSL has no SHA-256";
}

static bool hash(tenure_call *call, const uint8_t *data, size_t size, uint8_t digest[SHA256_DIGEST_LENGTH])
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool works = context && EVP_DigestInit_ex(context, algorithm, NULL);
    for (size_t done = 0; works && done < size && !tenure_should_stop(call); done += PIECE_SIZE)
        works = EVP_DigestUpdate(context, data + done, size - done < PIECE_SIZE ? size - done : PIECE_SIZE);
    works = works && EVP_DigestFinal_ex(context, digest, NULL);
    EVP_MD_CTX_free(context);
    if (!works)
        tenure_trap(call, "OpenSSL failed");
    return works;
}

/* (func (param (ref $bytes)) (result (ref $bytes))) */
static tenure_ref of_array(tenure_call *call, tenure_ref array)
{
    size_t size;
    const uint8_t *data = tenure_array_pin(call, array, &size);
    if (!data)
        return NULL;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    bool has_digest = hash(call, data, size, digest);
    tenure_array_unpin(call, array);
    return has_digest ? tenure_array_from(call, tenure_result_type(call, 0), digest, sizeof digest) : NULL;
}

/* (func (param $data i32) (param $size i32) (param $digest i32)), for guests that keep their bytes in memory. */
static void of_memory(tenure_call *call, uint32_t address, uint32_t size, uint32_t digest_address)
{
    const uint8_t *data = tenure_memory(call, address, size);
    uint8_t *digest = tenure_memory(call, digest_address, SHA256_DIGEST_LENGTH);
    if (data && digest)
        hash(call, data, size, digest);
    else
        tenure_trap(call, "out of bounds memory access");
}

static const struct tenure_function functions[] = {
    TENURE_FUNCTION("sha256", "of_array", "r:r", of_array, 0),
    TENURE_FUNCTION("sha256", "of_memory", "iii:", of_memory, 0),
};

TENURE_PLUGIN(functions, initialize);
