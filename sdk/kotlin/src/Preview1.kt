// What Kotlin's standard library needs for println, Random and its clocks. preview1.wat leads here.
package tenure

@WasmImport("wasi:cli/stdout@0.2.0", "get-stdout")
private external fun getStdout(): Int
@WasmImport("wasi:cli/stderr@0.2.0", "get-stderr")
private external fun getStderr(): Int
@WasmImport("wasi:random/random@0.2.0", "get-random-bytes")
private external fun getRandomBytes(size: Long, result: Int)
@WasmImport("wasi:clocks/monotonic-clock@0.2.0", "now")
private external fun monotonicNow(): Long
@WasmImport("wasi:clocks/wall-clock@0.2.0", "now")
private external fun wallNow(result: Int)

private const val SUCCESS = 0
private const val STDOUT = 1
private const val REALTIME = 0

// A line that cannot be logged is dropped: it should not fail the request.
@WasmExport("preview1_fd_write")
internal fun fdWrite(descriptor: Int, vectors: Int, count: Int, sizeOut: Int): Int {
    val stream = if (descriptor == STDOUT) getStdout() else getStderr()
    var size = 0
    for (i in 0..<count) {
        val bytes = bytesAt(vectors + 8 * i)
        writeAll(stream, bytes)
        size += bytes.size
    }
    flush(stream)
    dropOutputStream(stream)
    pointer(sizeOut).storeInt(size)
    return SUCCESS
}

@WasmExport("preview1_random_get")
internal fun randomGet(address: Int, size: Int): Int = withFrame {
    getRandomBytes(size.toLong(), result)
    copyMemory(address, intAt(result), size)
    SUCCESS
}

@WasmExport("preview1_clock_time_get")
internal fun clockTimeGet(clock: Int, @Suppress("UNUSED_PARAMETER") precision: Long, timeOut: Int): Int {
    pointer(timeOut).storeLong(if (clock == REALTIME) wallNanoseconds() else monotonicNow())
    return SUCCESS
}

private fun wallNanoseconds() = withFrame {
    wallNow(result)
    longAt(result) * 1_000_000_000 + intAt(result + 8)
}
