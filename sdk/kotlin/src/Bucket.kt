// Key-value data, on wasi:keyvalue.
package tenure

/** One of the tenant's buckets, made on first use. A write is on disk when it returns. Failures are [IoException]s. */
class Bucket(val name: String) {
    private var opened: Int? = null

    operator fun get(key: String): ByteArray? = withKey(key) {
        getValue(handle(), it.address, it.size, result)
        optionAt(payload(), ::bytesAt)
    }

    fun text(key: String) = get(key)?.decodeToString()

    operator fun set(key: String, value: ByteArray): Unit = withKey(key) {
        setValue(handle(), it.address, it.size, lower(value).address, value.size, result)
        payload()
    }

    operator fun set(key: String, value: String) = set(key, value.encodeToByteArray())

    operator fun contains(key: String) = withKey(key) {
        exists(handle(), it.address, it.size, result)
        byteAt(payload()) != 0
    }

    fun delete(key: String): Unit = withKey(key) {
        deleteKey(handle(), it.address, it.size, result)
        payload()
    }

    /** Adds atomically, and gives the sum. A missing key counts as 0. */
    fun increment(key: String, delta: Long = 1) = withKey(key) {
        add(handle(), it.address, it.size, delta, result)
        longAt(payload(offset = 8))
    }

    /** Replaces a value atomically, and gives the new one. `change` runs again if another call wrote in between. */
    fun update(key: String, change: (ByteArray?) -> ByteArray): ByteArray {
        var swap: Int? = withKey(key) {
            newSwap(handle(), it.address, it.size, result)
            intAt(payload())
        }
        while (true) {
            val value = changedValue(swap!!, change)
            swap = trySwap(swap, value) ?: return value
        }
    }

    /** Fetched a page at a time. */
    fun keys(): Sequence<String> =
        generateSequence({ page(null) }) { it.cursor?.let(::page) }.flatMap { it.keys }

    private class Page(val keys: List<String>, val cursor: String?)

    private fun page(cursor: String?) = withKey(cursor ?: "") {
        listKeys(handle(), if (cursor == null) 0 else 1, it.address, it.size, result)
        Page(listAt(payload(), 8, ::stringAt), optionAt(payload() + 8, ::stringAt))
    }

    private fun changedValue(swap: Int, change: (ByteArray?) -> ByteArray) = try {
        val current = withFrame {
            currentValue(swap, result)
            optionAt(payload(), ::bytesAt)
        }
        change(current)
    } catch (failure: Throwable) {
        dropSwap(swap)
        throw failure
    }

    /** Gives null, or the swap to try next. */
    private fun trySwap(swap: Int, value: ByteArray) = withFrame {
        swapValue(swap, lower(value).address, value.size, result)
        when {
            !failed -> null
            byteAt(result + 4) == SWAP_FAILED -> intAt(result + 8)
            else -> throw failureAt(result + 8)
        }
    }

    private fun handle() = opened ?: withKey(name) {
        open(it.address, it.size, result)
        val handle = intAt(payload())
        opened = handle
        atEndOfRequest {
            opened = null
            dropBucket(handle)
        }
        handle
    }

    private fun <T> withKey(key: String, block: Frame.(Span) -> T) = withFrame { block(lower(key)) }

    /** The address of what the last call returned, unless it failed. */
    private fun Frame.payload(offset: Int = 4) = if (failed) throw failureAt(result + offset) else result + offset

    private fun failureAt(address: Int): IoException {
        val reason = listOf("no such bucket", "access denied").getOrNull(byteAt(address)) ?: stringAt(address + 4)
        return IoException("bucket '$name': $reason")
    }
}

private const val STORE = "wasi:keyvalue/store@0.2.0-draft2"
private const val ATOMICS = "wasi:keyvalue/atomics@0.2.0-draft2"
private const val SWAP_FAILED = 1

@WasmImport(STORE, "open")
private external fun open(name: Int, nameSize: Int, result: Int)
@WasmImport(STORE, "[method]bucket.get")
private external fun getValue(bucket: Int, key: Int, keySize: Int, result: Int)
@WasmImport(STORE, "[method]bucket.set")
private external fun setValue(bucket: Int, key: Int, keySize: Int, value: Int, valueSize: Int, result: Int)
@WasmImport(STORE, "[method]bucket.delete")
private external fun deleteKey(bucket: Int, key: Int, keySize: Int, result: Int)
@WasmImport(STORE, "[method]bucket.exists")
private external fun exists(bucket: Int, key: Int, keySize: Int, result: Int)
@WasmImport(STORE, "[method]bucket.list-keys")
private external fun listKeys(bucket: Int, hasCursor: Int, cursor: Int, cursorSize: Int, result: Int)
@WasmImport(STORE, "[resource-drop]bucket")
private external fun dropBucket(bucket: Int)
@WasmImport(ATOMICS, "increment")
private external fun add(bucket: Int, key: Int, keySize: Int, delta: Long, result: Int)
@WasmImport(ATOMICS, "[static]cas.new")
private external fun newSwap(bucket: Int, key: Int, keySize: Int, result: Int)
@WasmImport(ATOMICS, "[method]cas.current")
private external fun currentValue(swap: Int, result: Int)
@WasmImport(ATOMICS, "swap")
private external fun swapValue(swap: Int, value: Int, valueSize: Int, result: Int)
@WasmImport(ATOMICS, "[resource-drop]cas")
private external fun dropSwap(swap: Int)
