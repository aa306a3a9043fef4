// Stresses old-space collection with expiry by age: one huge table of sessions of mixed sizes, the oldest leaving first.
// Size: sessions alive at once.

class Visit(val page: Int, val at: Int, val previous: Visit?)

class Session(val id: Int, val user: String, val blob: ByteArray) {
    var visits: Visit? = null
    var partner: Session? = null
}

class SessionTable(private val capacity: Int, private val random: Lcg) {
    private val slots = arrayOfNulls<Session>(capacity)
    private var clock = 0
    val checksum = Checksum()

    private fun blobSize(): Int = when (random.below(10_000)) {
        0 -> 600_000 + random.below(200_000)
        in 1..100 -> 4_000 + random.below(20_000)
        else -> 16 + random.below(400)
    }

    private fun expire(session: Session) {
        session.partner = null
        checksum.add(session.id + session.blob.size + session.blob.last())
        checksum.add(generateSequence(session.visits) { it.previous }.sumOf { it.page })
    }

    fun open() {
        val slot = clock % capacity
        slots[slot]?.let(::expire)
        slots[slot] = Session(clock++, random.word(), ByteArray(blobSize()).also { it[it.lastIndex] = clock.toByte() })
    }

    fun visit() {
        val session = slots[random.below(capacity)] ?: return
        session.visits = Visit(random.below(1000), clock, session.visits)
        if (random.percent(20)) session.partner = slots[random.below(capacity)]
        checksum.add(session.partner?.user ?: session.user)
    }
}

fun main() {
    val capacity = sizeArgument()
    val table = SessionTable(capacity, Lcg(41))
    repeat(capacity) { table.open() }
    measureStalls(4 * capacity) {
        table.open()
        repeat(3) { table.visit() }
    }
    println("$capacity sessions, checksum ${table.checksum}")
}
