// Stresses strings and the collections library, as business code does: parses timesheets, groups them and writes reports.
// Size: pay runs.

enum class Kind(val percent: Int) { REGULAR(100), OVERTIME(150), HOLIDAY(200), SICK(80) }

data class Employee(val id: String, val name: String, val department: String, val centsAnHour: Long, val tags: Set<String>)

data class Entry(val employee: Employee, val day: Int, val kind: Kind, val minutes: Int, val project: String) {
    val cents get() = employee.centsAnHour * minutes * kind.percent / 6000
}

data class Payslip(val employee: Employee, val gross: Long, val deductions: Map<String, Long>) {
    val net get() = gross - deductions.values.sum()
}

val brackets = listOf(0L to 0, 20_000L to 12, 60_000L to 25, 150_000L to 40)

fun tax(gross: Long) = brackets.withIndex().sumOf { (i, bracket) ->
    val top = brackets.getOrNull(i + 1)?.first ?: Long.MAX_VALUE
    (minOf(gross, top) - bracket.first).coerceAtLeast(0) * bracket.second / 100
}

fun money(cents: Long) = "${cents / 100}.${(cents % 100).toString().padStart(2, '0')}"

fun timesheet(random: Lcg, staff: List<Employee>, projects: List<String>) = buildString {
    appendLine("employee, day, kind, time, project")
    repeat(1500) {
        val kind = Kind.entries[random.skewed(Kind.entries.size)].name.lowercase()
        val time = if (random.percent(2)) "n/a" else "${1 + random.below(9)}:${random.below(4) * 15}"
        appendLine("${random.pick(staff).id}, ${1 + random.below(28)}, $kind, $time, ${projects[random.skewed(projects.size)]}")
    }
}

fun parse(line: String, staff: Map<String, Employee>): Entry? {
    val (id, day, kind, time, project) = line.split(',').map { it.trim() }
    val hours = time.substringBefore(':').toIntOrNull() ?: return null
    return Entry(staff.getValue(id), day.toInt(), Kind.valueOf(kind.uppercase()), hours * 60 + time.substringAfter(':').toInt(), project)
}

fun payslip(employee: Employee, entries: List<Entry>): Payslip {
    val gross = entries.distinctBy { it.day to it.project }.sumOf { it.cents }
    val deductions = buildMap {
        put("tax", tax(gross))
        if ("pension" in employee.tags) put("pension", gross / 20)
        if ("union" in employee.tags) put("dues", minOf(gross / 100, 1500))
    }
    return Payslip(employee, gross, deductions)
}

fun report(slips: List<Payslip>, entries: List<Entry>) = buildString {
    for ((department, members) in slips.groupBy { it.employee.department }.entries.sortedBy { it.key }) {
        appendLine("== ${department.replaceFirstChar { it.uppercaseChar() }}: ${money(members.sumOf { it.gross })}")
        for (slip in members.sortedWith(compareByDescending<Payslip> { it.net }.thenBy { it.employee.name })) {
            append(slip.employee.name.padEnd(24)).append(money(slip.net).padStart(10))
            slip.deductions.entries.joinTo(this, prefix = "  (", postfix = ")\n") { "${it.key} ${money(it.value)}" }
        }
    }
    val minutes = entries.groupingBy { it.project }.fold(0) { sum, entry -> sum + entry.minutes }
    minutes.toList().sortedByDescending { it.second }.take(10).forEach { (project, total) -> appendLine("$project: ${total / 60} h") }
}

fun main() {
    val random = Lcg(37)
    val departments = List(12) { random.word() }
    val projects = List(60) { "${random.word()}-${random.below(100)}" }
    val staff = List(200) { number ->
        val tags = listOf("pension", "union", "remote").filter { random.percent(50) }.toSet()
        Employee("E${1000 + number}", "${random.word()} ${random.word()}", random.pick(departments), 1500L + random.below(6000), tags)
    }
    val byId = staff.associateBy { it.id }
    val checksum = Checksum()
    repeat(sizeArgument()) {
        val entries = timesheet(random, staff, projects).lineSequence().drop(1).filter { it.isNotBlank() }
            .mapNotNull { parse(it, byId) }.toList()
        val slips = entries.groupBy { it.employee }.map { (employee, own) -> payslip(employee, own) }
        checksum.add(report(slips, entries))
    }
    println("checksum $checksum")
}
