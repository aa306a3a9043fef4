// Stresses boxed keys, data-class hashing and comparators: A* searches over a grid with a generic binary heap.
// Size: searches.

data class Cell(val x: Int, val y: Int) {
    fun neighbours() = listOf(Cell(x + 1, y), Cell(x - 1, y), Cell(x, y + 1), Cell(x, y - 1))

    fun distanceTo(other: Cell) = kotlin.math.abs(x - other.x) + kotlin.math.abs(y - other.y)
}

class Step(val cell: Cell, val cost: Int, val estimate: Int, val previous: Step?)

class PriorityQueue<T>(private val order: Comparator<T>) {
    private val items = ArrayList<T>()

    private fun swapIfBefore(a: Int, b: Int): Boolean =
        (order.compare(items[a], items[b]) < 0).also { if (it) items[a] = items.set(b, items[a]) }

    fun add(item: T) {
        items.add(item)
        var at = items.lastIndex
        while (at > 0 && swapIfBefore(at, (at - 1) / 2)) at = (at - 1) / 2
    }

    fun poll(): T? {
        val last = items.removeLastOrNull() ?: return null
        if (items.isEmpty()) return last
        val first = items.set(0, last)
        var at = 0
        while (2 * at + 1 < items.size) {
            var child = 2 * at + 1
            if (child + 1 < items.size && order.compare(items[child + 1], items[child]) < 0) child++
            if (!swapIfBefore(child, at)) break
            at = child
        }
        return first
    }
}

class Terrain(val side: Int, random: Lcg) {
    private val costs = Array(side) { IntArray(side) { 1 + random.skewed(30) } }

    private operator fun contains(cell: Cell) = cell.x in 0 until side && cell.y in 0 until side

    fun route(from: Cell, to: Cell): Step {
        val best = hashMapOf(from to 0)
        val open = PriorityQueue(compareBy<Step> { it.estimate }.thenByDescending { it.cost })
        open.add(Step(from, 0, from.distanceTo(to), null))
        while (true) {
            val step = checkNotNull(open.poll())
            if (step.cell == to) return step
            if (step.cost > best.getValue(step.cell)) continue
            for (next in step.cell.neighbours().filter { it in this }) {
                val cost = step.cost + costs[next.y][next.x]
                if (cost < (best[next] ?: Int.MAX_VALUE)) {
                    best[next] = cost
                    open.add(Step(next, cost, cost + next.distanceTo(to), step))
                }
            }
        }
    }
}

fun main() {
    val random = Lcg(7)
    val terrain = Terrain(200, random)
    val checksum = Checksum()
    fun anywhere() = Cell(random.below(terrain.side), random.below(terrain.side))
    repeat(sizeArgument()) {
        val route = terrain.route(anywhere(), anywhere())
        checksum.add(route.cost)
        checksum.add(generateSequence(route) { it.previous }.count())
    }
    println("checksum $checksum")
}
