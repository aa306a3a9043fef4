// Stresses loops over arrays of numbers, with little allocation: edit distances, a matrix product, a sieve and queens.
// Size: rounds.

fun editDistance(a: String, b: String): Int {
    var previous = IntArray(b.length + 1) { it }
    var current = IntArray(b.length + 1)
    for (i in a.indices) {
        current[0] = i + 1
        for (j in b.indices) {
            current[j + 1] = minOf(previous[j + 1] + 1, current[j] + 1, previous[j] + if (a[i] == b[j]) 0 else 1)
        }
        previous = current.also { current = previous }
    }
    return previous.last()
}

class Matrix(val side: Int, fill: (Int, Int) -> Double) {
    private val cells = DoubleArray(side * side) { fill(it / side, it % side) }

    operator fun get(row: Int, column: Int) = cells[row * side + column]

    operator fun times(other: Matrix) = Matrix(side) { row, column ->
        var sum = 0.0
        for (k in 0 until side) sum += this[row, k] * other[k, column]
        sum
    }

    fun trace() = (0 until side).sumOf { this[it, it] }
}

fun countPrimes(limit: Int): Int {
    val composite = BooleanArray(limit)
    for (n in 2 until limit) {
        if (!composite[n] && n <= limit / n) for (multiple in n * n until limit step n) composite[multiple] = true
    }
    return composite.count { !it } - 2
}

fun queens(columns: IntArray, row: Int): Int =
    if (row == columns.size) {
        1
    } else {
        columns.indices.sumOf { column ->
            val safe = (0 until row).none { columns[it] == column || kotlin.math.abs(columns[it] - column) == row - it }
            if (safe) queens(columns.also { it[row] = column }, row + 1) else 0
        }
    }

fun main() {
    val random = Lcg(5)
    val checksum = Checksum()
    repeat(sizeArgument()) {
        checksum.add(editDistance(random.word(900, 1000), random.word(900, 1000)))
        val matrix = Matrix(120) { _, _ -> random.fraction() }
        checksum.add((matrix * matrix).trace().toLong())
        checksum.add(countPrimes(800_000 + random.below(1000)))
        checksum.add(queens(IntArray(9), 0))
    }
    println("checksum $checksum")
}
