// A shopping cart in ordinary objects. Only the two functions for upgrades know that it is stored.

class Line(val sku: String, var quantity: Int)

val lines = LinkedHashMap<String, Line>()

@WasmExport
fun add(sku: Int, quantity: Int): Int {
    lines.getOrPut("sku-$sku") { Line("sku-$sku", 0) }.quantity += quantity
    require(quantity > 0) { "the quantity must be positive" }
    return total()
}

@WasmExport
fun total(): Int = lines.values.sumOf { it.quantity }

@WasmExport
fun show() = println(lines.values.joinToString(" ") { "${it.sku}=${it.quantity}" })

@WasmExport("tenure-save")
fun save() = lines.values.forEach { println("${it.sku} ${it.quantity}") }
