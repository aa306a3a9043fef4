// Headers and bodies in wasi:http, for both directions.
package tenure

internal const val HTTP = "wasi:http/types@0.2.0"

@WasmImport(HTTP, "[constructor]fields")
private external fun newFields(): Int
@WasmImport(HTTP, "[method]fields.append")
private external fun append(fields: Int, name: Int, nameSize: Int, value: Int, valueSize: Int, result: Int)
@WasmImport(HTTP, "[method]fields.entries")
private external fun entries(fields: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]fields")
private external fun dropFields(fields: Int)
@WasmImport(HTTP, "[method]incoming-body.stream")
private external fun inputOf(body: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]incoming-body")
private external fun dropIncomingBody(body: Int)
@WasmImport(HTTP, "[method]outgoing-body.write")
private external fun outputOf(body: Int, result: Int)
@WasmImport(HTTP, "[static]outgoing-body.finish")
private external fun finish(body: Int, hasTrailers: Int, trailers: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]outgoing-body")
internal external fun dropOutgoingBody(body: Int)

/** The cases of `method`, whose last holds any other. */
internal val METHODS = listOf("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")

private const val FORBIDDEN_HEADER = 1

/** For a call that returns a handle, and fails only if it is made twice. */
internal fun takeHandle(call: (result: Int) -> Unit) = withFrame {
    call(result)
    check(!failed)
    intAt(result + 4)
}

internal fun takeHeaders(fields: Int) = withFrame {
    entries(fields, result)
    dropFields(fields)
    Headers(listAt(result, 16) { stringAt(it) to stringAt(it + 8) })
}

/** Leaves out those that are the host's to set, such as `connection`, so that a message can be passed on as it is. */
internal fun lowerHeaders(headers: Headers, contentLength: Int?): Int = withFrame {
    val fields = newFields()
    val needsLength = contentLength != null && headers["content-length"] == null
    for ((name, value) in if (needsLength) headers + ("content-length" to "$contentLength") else headers) {
        val loweredName = lower(name)
        val loweredValue = lower(value)
        append(fields, loweredName.address, loweredName.size, loweredValue.address, loweredValue.size, result)
        if (failed && byteAt(result + 1) != FORBIDDEN_HEADER) {
            dropFields(fields)
            throw IllegalArgumentException("the header '$name' has an invalid name or value")
        }
    }
    fields
}

/** A body that is arriving. `consume` takes it from its message, and `dropMessage` is called once it is done with. */
internal class IncomingBody(private val consume: (result: Int) -> Unit, private val dropMessage: () -> Unit) :
    Sequence<ByteArray> {
    private var body = 0
    private var stream = 0
    private var isOpen = false
    private var isClosed = false

    init {
        atEndOfRequest(::close)
    }

    override fun iterator(): Iterator<ByteArray> {
        check(!isOpen && !isClosed) { "a body can be read only once, and only during its request" }
        body = takeHandle(consume)
        stream = takeHandle { inputOf(body, it) }
        isOpen = true
        return generateSequence(::next).iterator()
    }

    private fun next(): ByteArray? {
        check(!isClosed) { "a body can be read only during its request" }
        return readChunk(stream).also { if (it == null) close() }
    }

    private fun close() {
        if (isClosed) return
        isClosed = true
        if (isOpen) {
            dropInputStream(stream)
            dropIncomingBody(body)
        }
        dropMessage()
    }
}

/** Stops when the peer takes no more. Unless all was sent the body is not finished, so the peer sees it cut off. */
internal fun send(body: Body, outgoing: Int) {
    val stream = takeHandle { outputOf(outgoing, it) }
    var isWhole = false
    try {
        isWhole = body.chunks.all { writeAll(stream, it) }
    } finally {
        dropOutputStream(stream)
        if (isWhole) withFrame { finish(outgoing, 0, 0, result) } else dropOutgoingBody(outgoing)
    }
}
