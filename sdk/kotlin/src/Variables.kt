// The tenant's variables, on wasi:config.
package tenure

@WasmImport("wasi:config/store@0.2.0-rc.1", "get")
private external fun getVariable(name: Int, nameSize: Int, result: Int)

/** The variable's value as it is now, or null if it is not set. */
fun variable(name: String): String? = withFrame {
    val key = lower(name)
    getVariable(key.address, key.size, result)
    if (failed) throw IoException("variable '$name': ${stringAt(result + 8)}")
    optionAt(result + 4, ::stringAt)
}
