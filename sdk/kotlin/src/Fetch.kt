// Requests to other services.
package tenure

import kotlin.time.Duration

/** `code` is a case of wasi:http's `error-code`, such as `HTTP-request-denied` or `connection-refused`. */
class FetchException(val code: String, authority: String) : IoException("the request to $authority failed: $code")

/**
 * Sends the whole request, and returns when the response's headers have come. Redirects are not followed. `timeout`
 * bounds each wait: for the connection, for the response, and between pieces of its body.
 */
fun fetch(
    url: String,
    method: String = "GET",
    headers: Headers = Headers(),
    body: Body = Body(),
    timeout: Duration? = null,
): Response {
    val address = Url(url)
    val contentLength = body.size.takeUnless { it == 0 && (method == "GET" || method == "HEAD") }
    val request = newRequest(lowerHeaders(headers, contentLength))
    if (!describe(request, method, address)) {
        dropRequest(request)
        throw IllegalArgumentException("the method or the URL of the request to ${address.authority} is invalid")
    }
    val outgoingBody = takeHandle { bodyOf(request, it) }
    val future = withFrame {
        startRequest(request, if (timeout == null) 0 else 1, timeout?.let(::optionsWith) ?: 0, result)
        if (!failed) return@withFrame intAt(result + 8)
        dropOutgoingBody(outgoingBody)
        throw FetchException(errorCodeAt(result + 8), address.authority)
    }
    try {
        send(body, outgoingBody)
        return awaitResponse(future, address.authority)
    } finally {
        dropFuture(future)
    }
}

private class Url(text: String) {
    val isSecure = text.startsWith("https://", ignoreCase = true)
    private val rest = text.substringAfter("://").substringBefore('#')
    val authority = rest.takeWhile { it != '/' && it != '?' }
    val target = "/" + rest.drop(authority.length).removePrefix("/")

    init {
        require(isSecure || text.startsWith("http://", ignoreCase = true)) { "a URL must start with http:// or https://" }
        require('@' !in authority) { "credentials go in an authorization header, not in the URL" }
    }
}

private fun describe(request: Int, method: String, url: Url) = withFrame {
    val case = METHODS.indexOf(method).takeIf { it >= 0 } ?: METHODS.size
    val name = lower(method)
    val authority = lower(url.authority)
    val target = lower(url.target)
    val failures = setMethod(request, case, name.address, name.size) +
        setScheme(request, 1, if (url.isSecure) 1 else 0, 0, 0) +
        setAuthority(request, 1, authority.address, authority.size) +
        setTarget(request, 1, target.address, target.size)
    failures == 0
}

private fun optionsWith(timeout: Duration): Int {
    val options = newOptions()
    val nanoseconds = timeout.inWholeNanoseconds.coerceAtLeast(1)
    setConnectTimeout(options, 1, nanoseconds)
    setFirstByteTimeout(options, 1, nanoseconds)
    setBetweenBytesTimeout(options, 1, nanoseconds)
    return options
}

private fun awaitResponse(future: Int, authority: String): Response = withFrame {
    await(subscribe(future))
    outcomeOf(future, result)
    if (byteAt(result + 16) != 0) throw FetchException(errorCodeAt(result + 24), authority)
    val response = intAt(result + 24)
    val body = IncomingBody({ consume(response, it) }, { dropResponse(response) })
    Response(statusOf(response), takeHeaders(headersOf(response)), Body(body))
}

private fun errorCodeAt(address: Int) = ERROR_CODES.split(' ')[byteAt(address)]

private const val ERROR_CODES = "DNS-timeout DNS-error destination-not-found destination-unavailable " +
    "destination-IP-prohibited destination-IP-unroutable connection-refused connection-terminated connection-timeout " +
    "connection-read-timeout connection-write-timeout connection-limit-reached TLS-protocol-error " +
    "TLS-certificate-error TLS-alert-received HTTP-request-denied HTTP-request-length-required HTTP-request-body-size " +
    "HTTP-request-method-invalid HTTP-request-URI-invalid HTTP-request-URI-too-long HTTP-request-header-section-size " +
    "HTTP-request-header-size HTTP-request-trailer-section-size HTTP-request-trailer-size HTTP-response-incomplete " +
    "HTTP-response-header-section-size HTTP-response-header-size HTTP-response-body-size " +
    "HTTP-response-trailer-section-size HTTP-response-trailer-size HTTP-response-transfer-coding " +
    "HTTP-response-content-coding HTTP-response-timeout HTTP-upgrade-failed HTTP-protocol-error loop-detected " +
    "configuration-error internal-error"

@WasmImport("wasi:http/outgoing-handler@0.2.0", "handle")
private external fun startRequest(request: Int, hasOptions: Int, options: Int, result: Int)
@WasmImport(HTTP, "[constructor]outgoing-request")
private external fun newRequest(headers: Int): Int
@WasmImport(HTTP, "[method]outgoing-request.set-method")
private external fun setMethod(request: Int, case: Int, other: Int, otherSize: Int): Int
@WasmImport(HTTP, "[method]outgoing-request.set-scheme")
private external fun setScheme(request: Int, isSome: Int, case: Int, other: Int, otherSize: Int): Int
@WasmImport(HTTP, "[method]outgoing-request.set-authority")
private external fun setAuthority(request: Int, isSome: Int, text: Int, size: Int): Int
@WasmImport(HTTP, "[method]outgoing-request.set-path-with-query")
private external fun setTarget(request: Int, isSome: Int, text: Int, size: Int): Int
@WasmImport(HTTP, "[method]outgoing-request.body")
private external fun bodyOf(request: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]outgoing-request")
private external fun dropRequest(request: Int)
@WasmImport(HTTP, "[constructor]request-options")
private external fun newOptions(): Int
@WasmImport(HTTP, "[method]request-options.set-connect-timeout")
private external fun setConnectTimeout(options: Int, isSome: Int, nanoseconds: Long): Int
@WasmImport(HTTP, "[method]request-options.set-first-byte-timeout")
private external fun setFirstByteTimeout(options: Int, isSome: Int, nanoseconds: Long): Int
@WasmImport(HTTP, "[method]request-options.set-between-bytes-timeout")
private external fun setBetweenBytesTimeout(options: Int, isSome: Int, nanoseconds: Long): Int
@WasmImport(HTTP, "[method]future-incoming-response.subscribe")
private external fun subscribe(future: Int): Int
@WasmImport(HTTP, "[method]future-incoming-response.get")
private external fun outcomeOf(future: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]future-incoming-response")
private external fun dropFuture(future: Int)
@WasmImport(HTTP, "[method]incoming-response.status")
private external fun statusOf(response: Int): Int
@WasmImport(HTTP, "[method]incoming-response.headers")
private external fun headersOf(response: Int): Int
@WasmImport(HTTP, "[method]incoming-response.consume")
private external fun consume(response: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]incoming-response")
private external fun dropResponse(response: Int)
