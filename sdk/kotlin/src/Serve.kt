// Turns wasi:http's incoming request into a call of the program's handler.
package tenure

@WasmImport(HTTP, "[method]incoming-request.method")
private external fun methodOf(request: Int, result: Int)
@WasmImport(HTTP, "[method]incoming-request.path-with-query")
private external fun targetOf(request: Int, result: Int)
@WasmImport(HTTP, "[method]incoming-request.authority")
private external fun authorityOf(request: Int, result: Int)
@WasmImport(HTTP, "[method]incoming-request.headers")
private external fun headersOf(request: Int): Int
@WasmImport(HTTP, "[method]incoming-request.consume")
private external fun consume(request: Int, result: Int)
@WasmImport(HTTP, "[resource-drop]incoming-request")
private external fun dropRequest(request: Int)
@WasmImport(HTTP, "[constructor]outgoing-response")
private external fun newResponse(headers: Int): Int
@WasmImport(HTTP, "[method]outgoing-response.set-status-code")
private external fun setStatus(response: Int, status: Int): Int
@WasmImport(HTTP, "[method]outgoing-response.body")
private external fun bodyOf(response: Int, result: Int)

// The parameters after `response` would hold an error.
@WasmImport(HTTP, "[static]response-outparam.set")
private external fun setResponse(out: Int, isError: Int, response: Int, a: Int, b: Long, c: Int, d: Int, e: Int, f: Int)

internal fun serve(request: Int, responseOut: Int, handler: (Request) -> Response) {
    respond(handler(liftRequest(request)), responseOut)
    endRequest()
}

private fun liftRequest(request: Int) = withFrame {
    methodOf(request, result)
    val method = METHODS.getOrNull(byteAt(result)) ?: stringAt(result + 4)
    targetOf(request, result)
    val target = optionAt(result, ::stringAt) ?: "/"
    authorityOf(request, result)
    val authority = optionAt(result, ::stringAt) ?: ""
    val body = IncomingBody({ consume(request, it) }, { dropRequest(request) })
    Request(method, target, takeHeaders(headersOf(request)), Body(body), authority)
}

private fun respond(response: Response, responseOut: Int) {
    val status = response.status
    require(status in 200..599) { "$status is not the status of a response" }
    val contentLength = if (status == 204 || status == 304) null else response.body.size
    val outgoing = newResponse(lowerHeaders(response.headers, contentLength))
    setStatus(outgoing, status)
    val body = takeHandle { bodyOf(outgoing, it) }
    setResponse(responseOut, 0, outgoing, 0, 0, 0, 0, 0, 0)
    send(response.body, body)
}
