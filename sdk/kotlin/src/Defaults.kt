// What stands in for the functions that a program may leave out.
package tenure.defaults

internal fun saveState(): ByteArray = error("the old code has no `fun saveState(): ByteArray`")

internal fun loadState(@Suppress("UNUSED_PARAMETER") state: ByteArray): Unit =
    error("the new code has no `fun loadState(state: ByteArray)`")
