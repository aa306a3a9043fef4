// The component's exports. They are outside any package so that they find the program's functions, which take
// precedence over imported ones.
import tenure.defaults.*

@WasmExport("wasi:http/incoming-handler@0.2.0#handle")
internal fun handleIncomingRequest(request: Int, responseOut: Int) = tenure.serve(request, responseOut) { handle(it) }

@WasmExport("tenure-save")
internal fun saveForUpgrade(): Int = tenure.lowerResult(saveState())

@WasmExport("tenure-load")
internal fun loadForUpgrade(address: Int, size: Int) {
    loadState(tenure.liftBytes(address, size))
}
