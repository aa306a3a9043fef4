// Blocking reads and writes on wasi:io.
package tenure

/** A failure of a request, a body or a bucket. */
open class IoException(message: String) : RuntimeException(message)

private const val STREAMS = "wasi:io/streams@0.2.0"
private const val POLL = "wasi:io/poll@0.2.0"
private const val ERROR = "wasi:io/error@0.2.0"

@WasmImport(STREAMS, "[method]input-stream.blocking-read")
private external fun blockingRead(stream: Int, limit: Long, result: Int)
@WasmImport(STREAMS, "[method]output-stream.check-write")
private external fun checkWrite(stream: Int, result: Int)
@WasmImport(STREAMS, "[method]output-stream.write")
private external fun write(stream: Int, bytes: Int, size: Int, result: Int)
@WasmImport(STREAMS, "[method]output-stream.blocking-flush")
private external fun blockingFlush(stream: Int, result: Int)
@WasmImport(STREAMS, "[method]output-stream.subscribe")
private external fun subscribe(stream: Int): Int
@WasmImport(STREAMS, "[resource-drop]input-stream")
internal external fun dropInputStream(stream: Int)
@WasmImport(STREAMS, "[resource-drop]output-stream")
internal external fun dropOutputStream(stream: Int)
@WasmImport(POLL, "[method]pollable.block")
private external fun block(pollable: Int)
@WasmImport(POLL, "[resource-drop]pollable")
private external fun dropPollable(pollable: Int)
@WasmImport(ERROR, "[method]error.to-debug-string")
private external fun describe(error: Int, result: Int)
@WasmImport(ERROR, "[resource-drop]error")
private external fun dropError(error: Int)

private const val CHUNK_SIZE = 32 * 1024L
private const val STREAM_CLOSED = 1

/** Waits for the pollable, and drops it. */
internal fun await(pollable: Int) {
    block(pollable)
    dropPollable(pollable)
}

/** Takes the `stream-error` at the address. Gives null if the stream is merely closed. */
private fun Frame.takeFailure(address: Int): String? {
    if (byteAt(address) == STREAM_CLOSED) return null
    val error = intAt(address + 4)
    describe(error, result)
    dropError(error)
    return stringAt(result)
}

/** Gives null at the end of the stream. */
internal fun readChunk(stream: Int): ByteArray? = withFrame {
    blockingRead(stream, CHUNK_SIZE, result)
    if (!failed) bytesAt(result + 4) else takeFailure(result + 4)?.let { throw IoException("the body is cut off: $it") }
}

/** Gives false if the stream takes no more. */
internal fun writeAll(stream: Int, bytes: ByteArray): Boolean {
    var written = 0
    while (written < bytes.size) written += writeSome(stream, bytes, written) ?: return false
    return true
}

private fun writeSome(stream: Int, bytes: ByteArray, from: Int): Int? = withFrame {
    checkWrite(stream, result)
    if (failed) {
        takeFailure(result + 8)
        return@withFrame null
    }
    val size = minOf(longAt(result + 8).toULong(), CHUNK_SIZE.toULong()).toInt().coerceAtMost(bytes.size - from)
    if (size == 0) {
        await(subscribe(stream))
        return@withFrame 0
    }
    write(stream, lower(bytes, from, size).address, size, result)
    if (!failed) return@withFrame size
    takeFailure(result + 4)
    null
}

internal fun flush(stream: Int) = withFrame {
    blockingFlush(stream, result)
    if (failed) takeFailure(result + 4)
}
