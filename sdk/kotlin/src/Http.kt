// Requests and responses, as a program sees them.
package tenure

/** Header fields in their order. Names match in any case. */
class Headers(private val fields: List<Pair<String, String>>) : Iterable<Pair<String, String>> by fields {
    constructor(vararg fields: Pair<String, String>) : this(fields.asList())

    /** The first value of this name. */
    operator fun get(name: String) = fields.find { it.first.equals(name, ignoreCase = true) }?.second

    fun all(name: String) = fields.filter { it.first.equals(name, ignoreCase = true) }.map { it.second }

    operator fun plus(field: Pair<String, String>) = Headers(fields + field)
}

/** One that arrives from the network can be read once, and only during the request. */
class Body private constructor(val chunks: Sequence<ByteArray>, internal val size: Int?) {
    /** Each chunk is sent as it is made, so a body can be larger than memory. */
    constructor(chunks: Sequence<ByteArray>) : this(chunks, null)
    constructor(bytes: ByteArray) : this(listOf(bytes).asSequence(), bytes.size)
    constructor(text: String = "") : this(text.encodeToByteArray())

    fun bytes(): ByteArray {
        val pieces = chunks.toList()
        val whole = ByteArray(pieces.sumOf { it.size })
        var filled = 0
        for (piece in pieces) {
            piece.copyInto(whole, filled)
            filled += piece.size
        }
        return whole
    }

    fun text() = bytes().decodeToString()
}

/** `target` is the path with its query, as the client wrote it. */
class Request(
    val method: String,
    val target: String,
    val headers: Headers = Headers(),
    val body: Body = Body(),
    val authority: String = "",
) {
    /** Still percent-encoded. */
    val path get() = target.substringBefore('?')

    /** The decoded value of the query's first parameter of this name. */
    fun parameter(name: String): String? = target.substringAfter('?', "").split('&')
        .find { decodeParameter(it.substringBefore('=')) == name }
        ?.let { decodeParameter(it.substringAfter('=', "")) }
}

class Response(val status: Int = 200, val headers: Headers = Headers(), val body: Body = Body()) {
    companion object {
        fun text(text: String, status: Int = 200) =
            Response(status, Headers("content-type" to "text/plain; charset=utf-8"), Body(text))

        fun json(json: String, status: Int = 200) =
            Response(status, Headers("content-type" to "application/json"), Body(json))
    }
}

/** Makes any text safe as one segment of a URL's path, or as a name or value in its query. */
fun percentEncode(text: String) = buildString {
    for (byte in text.encodeToByteArray()) {
        val code = byte.toInt() and 0xff
        val char = code.toChar()
        if (char in 'a'..'z' || char in 'A'..'Z' || char in '0'..'9' || char in "-._~") append(char)
        else append('%').append(HEX_DIGITS[code shr 4]).append(HEX_DIGITS[code and 15])
    }
}

/** A `%` that two hexadecimal digits do not follow stands for itself, as in a browser. */
fun percentDecode(text: String): String {
    val bytes = text.encodeToByteArray()
    fun digitAt(index: Int) = bytes.getOrNull(index)?.let { HEX_DIGITS.indexOf(it.toInt().toChar()) } ?: -1
    fun valueAt(index: Int) = digitAt(index).let { if (it < 16) it else it - 6 }
    var size = 0
    var next = 0
    while (next < bytes.size) {
        val isEscape = bytes[next] == '%'.code.toByte() && digitAt(next + 1) >= 0 && digitAt(next + 2) >= 0
        bytes[size++] = if (isEscape) (valueAt(next + 1) * 16 + valueAt(next + 2)).toByte() else bytes[next]
        next += if (isEscape) 3 else 1
    }
    return bytes.decodeToString(0, size)
}

private const val HEX_DIGITS = "0123456789ABCDEFabcdef"

private fun decodeParameter(text: String) = percentDecode(text.replace('+', ' '))
