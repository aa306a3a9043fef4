// The pricing service of the benchmarks, as an HTTP handler: a JSON order in, a JSON quote out.
import tenure.Request
import tenure.Response

fun handle(request: Request): Response = try {
    Response.json(Pricing.quote(parseJson(request.body.text()).toOrder()).serialise() + "\n")
} catch (e: JsonException) {
    Response.json(JsonObject("error" to JsonString(e.message.orEmpty())).serialise() + "\n", status = 400)
}
