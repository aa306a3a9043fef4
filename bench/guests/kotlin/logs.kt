// Stresses the standard library's strings and regular expressions: writing, matching and summarising log lines.
// Size: hundreds of lines.

val linePattern = Regex("""(\d+)\.(\d+)\.\d+\.\d+ - (\w+) "(GET|POST|PUT) (/[\w/]*)(\?\S*)?" (\d{3}) ([\d.]+)ms""")
val numberPattern = Regex("""\d+""")

fun logLine(random: Lcg, users: List<String>, pages: List<String>): String {
    val address = List(4) { random.skewed(256) }.joinToString(".")
    val method = random.pick(listOf("GET", "GET", "POST", "PUT"))
    val path = List(1 + random.below(3)) { random.pick(pages) }.joinToString("/", prefix = "/")
    val query = if (random.percent(30)) "?id=${random.next()}&sort=${random.word()}" else ""
    val status = if (random.percent(90)) 200 else 400 + random.below(30)
    return "$address - ${random.pick(users)} \"$method $path$query\" $status ${random.below(900)}.${random.below(100)}ms"
}

fun main() {
    val random = Lcg(11)
    val users = List(300) { random.word() }
    val pages = List(40) { random.word() }
    val checksum = Checksum()
    repeat(sizeArgument()) {
        val text = List(100) { logLine(random, users, pages) }.joinToString("\n")
        val matches = text.lineSequence().mapNotNull { linePattern.matchEntire(it)?.groupValues }.toList()
        val timeByPage = matches.groupBy({ it[5].split('/')[1].uppercase() }, { it[8].toDouble() })
        for ((page, times) in timeByPage.entries.sortedBy { it.key }) checksum.add("${page.padEnd(12)}${times.sum().toLong()}")
        checksum.add(text.take(2000).replace(numberPattern) { "#".repeat(it.value.length) })
    }
    println("checksum $checksum")
}
