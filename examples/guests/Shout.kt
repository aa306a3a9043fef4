// A service in Kotlin. docs/guests.md says how to build it.
//
//   vmctl exec shout greet 3

@WasmExport
fun greet(times: Int) {
    require(times > 0) { "times must be positive" }
    println(List(times) { "hello" }.joinToString(" ").uppercase())
}
