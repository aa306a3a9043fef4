// A counter and a shopping cart in ordinary objects. workerd-shop.mjs does the same with a storage API.

class Line(val name: String, val cents: Int, var quantity: Int)

var updates = 0
val lines = LinkedHashMap<Int, Line>()

@WasmExport
fun counter(): Int = ++updates

// Adds one of 20 products, starts a new cart after 50, and returns the total.
@WasmExport
fun cart(): Int {
    if (++updates % 50 == 0) lines.clear()
    val product = updates * 7 % 20
    lines.getOrPut(product) { Line("product $product", 199 + 100 * product, 0) }.quantity++
    return lines.values.sumOf { it.cents * it.quantity }
}
