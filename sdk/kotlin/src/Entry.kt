// The component's export. It is outside any package so that it finds the program's
// `fun handle(request: Request): Response`.

@WasmExport("wasi:http/incoming-handler@0.2.0#handle")
internal fun handleIncomingRequest(request: Int, responseOut: Int) = tenure.serve(request, responseOut) { handle(it) }
