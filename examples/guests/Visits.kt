// A web service in Kotlin: counts each name's visits in a bucket, and asks another service for the greeting.
import tenure.*

val visits = Bucket("visits")

fun handle(request: Request): Response {
    val name = request.parameter("name") ?: return Response.text("Who are you?\n", status = 400)
    val greeting = fetch("${variable("GREETER")}/hello/${percentEncode(name)}").body.text()
    return Response.text("${greeting}This is visit ${visits.increment(name)}.\n")
}
