// Each path tries one part of the Kotlin library.
import kotlin.random.Random
import kotlin.time.Clock
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.TimeSource
import tenure.*

val bucket = Bucket("things")
var requests = 0

fun handle(request: Request): Response {
    val key = request.parameter("key").orEmpty()
    return when (request.path.substringAfterLast('/')) {
        "describe" -> Response(
            201,
            Headers("set-cookie" to "a=1", "set-cookie" to "b=2", "connection" to "upgrade"),
            Body("${request.method} ${request.authority} ${request.path} $key ${request.headers.all("X-Tag")}"),
        )
        "encode" -> Response.text(percentEncode(request.body.text()))
        "decode" -> Response.text(percentDecode(request.body.text()))
        "echo" -> Response(body = request.body)
        "empty" -> Response(204)
        "header" -> Response(headers = Headers("x-value" to key))
        "throw" -> error("out of $key")
        "break" -> Response(body = Body(sequence { yield(ByteArray(100_000)); error("half way") }))
        "twice" -> Response.text(request.body.text() + request.body.text())
        "library" -> useStandardLibrary()
        "fetch" -> forward(request)
        "variable" -> Response.text(variable(key) ?: "unset")
        "get" -> bucket[key]?.let { Response(body = Body(it)) } ?: Response(404)
        "has" -> Response.text("${key in bucket}")
        "set" -> Response(204).also { bucket[key] = request.body.bytes() }
        "delete" -> Response(204).also { bucket.delete(key) }
        "increment" -> orFailure { Response.text("${bucket.increment(key, request.body.text().toLong())}") }
        "append" -> Response(body = Body(bucket.update(key) { (it ?: ByteArray(0)) + 'x'.code.toByte() }))
        "fill" -> Response(204).also { repeat(key.toInt()) { bucket["key$it"] = "" } }
        "keys" -> Response.text(bucket.keys().joinToString(" "))
        "count" -> Response.text("${++requests} ${bucket.increment("count")}")
        else -> Response(404)
    }
}

fun useStandardLibrary(): Response {
    val start = TimeSource.Monotonic.markNow()
    println("logged " + "é".repeat(3000))
    return Response.text("${Random.nextLong()} ${Clock.System.now().epochSeconds} ${start.elapsedNow().isPositive()}")
}

fun forward(request: Request) = orFailure {
    val timeout = request.parameter("timeout")?.toInt()?.milliseconds
    val headers = Headers(request.headers.all("x-tag").map { "x-tag" to it })
    fetch(request.parameter("url")!!, request.method, headers, Body(request.body.bytes()), timeout)
}

fun orFailure(block: () -> Response) = try {
    block()
} catch (e: FetchException) {
    Response.text(e.code, 502)
} catch (e: IoException) {
    Response.text(e.message.orEmpty(), 409)
} catch (e: IllegalArgumentException) {
    Response.text(e.message.orEmpty(), 400)
}

// Larger than the linear memory, so that passing it makes that grow.
fun saveState() = Random(requests).nextBytes(1 shl 20) + "$requests".encodeToByteArray()

fun loadState(state: ByteArray) {
    requests = state.decodeToString(1 shl 20).toInt()
    check(state.contentEquals(saveState()))
}
