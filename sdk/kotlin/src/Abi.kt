// The canonical ABI: how values cross linear memory, and how long handles live.
package tenure

import kotlin.wasm.unsafe.MemoryAllocator
import kotlin.wasm.unsafe.Pointer
import kotlin.wasm.unsafe.withScopedMemoryAllocator

/** A string or a list of bytes in linear memory. */
internal class Span(val address: Int, val size: Int)

/** The linear memory of a few calls to the host: their arguments, and whatever they return. */
internal class Frame(private val allocator: MemoryAllocator) {
    /** Where a call puts its result. The offsets that the bindings read follow from the types in imports.wit. */
    val result = allocate(64)

    /** Whether the `result<T, E>` that the last call returned is an error. */
    val failed get() = byteAt(result) != 0

    fun allocate(size: Int) = allocator.allocate(size).address.toInt()

    fun lower(bytes: ByteArray, from: Int = 0, size: Int = bytes.size): Span {
        val address = allocate(size)
        for (i in 0..<size) pointer(address + i).storeByte(bytes[from + i])
        return Span(address, size)
    }

    fun lower(text: String) = lower(text.encodeToByteArray())
}

private var innermost: Frame? = null

internal fun <T> withFrame(block: Frame.() -> T): T = withScopedMemoryAllocator { allocator ->
    val outer = innermost
    val frame = Frame(allocator)
    innermost = frame
    try {
        frame.block()
    } finally {
        innermost = outer
    }
}

// There is no frame when the host allocates an export's argument. Freed memory keeps its contents until the next
// allocation, and the export copies its argument before that.
@WasmExport("cabi_realloc")
internal fun reallocate(old: Int, oldSize: Int, @Suppress("UNUSED_PARAMETER") alignment: Int, size: Int): Int {
    val address = innermost?.allocate(size) ?: withFrame { allocate(size) }
    copyMemory(address, old, minOf(oldSize, size))
    return address
}

internal fun pointer(address: Int) = Pointer(address.toUInt())

internal fun copyMemory(to: Int, from: Int, size: Int) {
    for (i in 0..<size) pointer(to + i).storeByte(pointer(from + i).loadByte())
}

internal fun byteAt(address: Int) = pointer(address).loadByte().toInt()

internal fun intAt(address: Int) = pointer(address).loadInt()

internal fun longAt(address: Int) = pointer(address).loadLong()

internal fun liftBytes(start: Int, size: Int) = ByteArray(size) { pointer(start + it).loadByte() }

internal fun bytesAt(address: Int) = liftBytes(intAt(address), intAt(address + 4))

/** What an export returns for a `list<u8>`. The host copies it before anything else is allocated. */
internal fun lowerResult(bytes: ByteArray) = withFrame {
    val span = lower(bytes)
    pointer(result).storeInt(span.address)
    pointer(result + 4).storeInt(span.size)
    result
}

internal fun stringAt(address: Int) = bytesAt(address).decodeToString()

internal inline fun <T> listAt(address: Int, stride: Int, lift: (Int) -> T) =
    List(intAt(address + 4)) { lift(intAt(address) + it * stride) }

/** For payloads that are aligned to 4 bytes. */
internal inline fun <T> optionAt(address: Int, lift: (Int) -> T) = if (byteAt(address) == 0) null else lift(address + 4)

private val cleanups = ArrayList<() -> Unit>()

/** A named instance serves many requests, so each request drops its handles, the youngest first. */
internal fun atEndOfRequest(cleanup: () -> Unit) {
    cleanups.add(cleanup)
}

internal fun endRequest() {
    while (cleanups.isNotEmpty()) cleanups.removeLast()()
}
