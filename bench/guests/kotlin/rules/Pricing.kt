// Turns a JSON order into a JSON quote, by a few rules for discounts.

class Line(val sku: String, val category: String, val quantity: Long, val unitCents: Long) {
    val cents get() = quantity * unitCents
}

class Order(val id: String, val tier: String, val country: String, val express: Boolean, val coupons: List<String>, val lines: List<Line>) {
    val subtotal = lines.sumOf { it.cents }
}

class Rule(val name: String, val discount: (Order) -> Long)

object Pricing {
    private val tierPercent = mapOf("silver" to 2, "gold" to 5, "platinum" to 8)
    private val taxPercent = mapOf("DE" to 19, "FR" to 20, "NL" to 21, "US" to 7)

    private val rules = listOf(
        Rule("volume") { order -> order.lines.filter { it.quantity >= 10 }.sumOf { it.cents / 10 } },
        Rule("three-for-two") { order -> order.lines.filter { it.category == "books" }.sumOf { it.quantity / 3 * it.unitCents } },
        Rule("bundle") { order -> if (order.lines.map { it.category }.containsAll(listOf("coffee", "kitchen"))) 750 else 0 },
        Rule("loyalty") { order -> order.subtotal * (tierPercent[order.tier] ?: 0) / 100 },
        Rule("coupon") { order -> if ("WELCOME10" in order.coupons) minOf(order.subtotal / 10, 2000) else 0 },
        Rule("big-basket") { order -> if (order.subtotal >= 100_000) 5000 else 0 },
    )

    fun quote(order: Order): Json {
        val discounts = rules.map { it.name to it.discount(order) }.filter { (_, cents) -> cents > 0 }
        val net = (order.subtotal - discounts.sumOf { (_, cents) -> cents }).coerceAtLeast(0)
        val shipping = (if (net >= 5000) 0L else 495L) + (if (order.express) 990 else 0)
        val tax = (net + shipping) * (taxPercent[order.country] ?: 0) / 100
        return JsonObject(
            "order" to JsonString(order.id),
            "lines" to JsonArray(order.lines.map { JsonObject("sku" to JsonString(it.sku), "cents" to JsonNumber(it.cents)) }),
            "subtotal" to JsonNumber(order.subtotal),
            "discounts" to JsonArray(discounts.map { (name, cents) -> JsonObject("rule" to JsonString(name), "cents" to JsonNumber(cents)) }),
            "shipping" to JsonNumber(shipping),
            "tax" to JsonNumber(tax),
            "total" to JsonNumber(net + shipping + tax),
        )
    }
}

inline fun <reified T : Json> Json.field(name: String): T =
    (this as? JsonObject)?.fields?.get(name) as? T ?: throw JsonException("missing or mistyped field '$name'")

fun Json.text(name: String) = field<JsonString>(name).value

fun Json.number(name: String) = field<JsonNumber>(name).value

fun Json.toOrder() = Order(
    id = text("id"),
    tier = field<JsonObject>("customer").text("tier"),
    country = field<JsonObject>("customer").text("country"),
    express = field<JsonBoolean>("express").value,
    coupons = field<JsonArray>("coupons").items.filterIsInstance<JsonString>().map { it.value },
    lines = field<JsonArray>("lines").items.map { Line(it.text("sku"), it.text("category"), it.number("quantity"), it.number("unitCents")) },
)
