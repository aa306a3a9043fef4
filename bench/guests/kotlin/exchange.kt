// Stresses maps with boxed keys, queues, enums and sealed events: order books that match buyers with sellers.
// Size: thousands of commands.

enum class Side {
    BUY,
    SELL;

    val opposite get() = if (this == BUY) SELL else BUY
}

sealed interface Command

data class Place(val id: Long, val account: Int, val side: Side, val price: Int, val quantity: Int, val rests: Boolean) : Command

data class Cancel(val id: Long) : Command

sealed interface Event

data class Trade(val buyer: Int, val seller: Int, val price: Int, val quantity: Int) : Event

data class Rested(val id: Long) : Event

data class Dropped(val id: Long, val quantity: Int) : Event

class Order(val placed: Place, var open: Int)

class Level(val price: Int) {
    val orders = ArrayDeque<Order>()
}

/** One side of a book. The best price is last. */
class Ladder(private val side: Side) {
    val levels = ArrayList<Level>()

    private fun rank(price: Int) = if (side == Side.BUY) price else -price

    fun find(price: Int) = levels.binarySearchBy(rank(price)) { rank(it.price) }

    fun levelAt(price: Int): Level {
        val at = find(price)
        return if (at >= 0) levels[at] else Level(price).also { levels.add(-at - 1, it) }
    }

    fun bestWithin(limit: Int) = levels.lastOrNull()?.takeIf { rank(it.price) >= rank(limit) }
}

class Book(private val publish: (Event) -> Unit) {
    private val ladders = Side.entries.associateWith { Ladder(it) }
    private val resting = HashMap<Long, Order>()

    fun execute(command: Command) = when (command) {
        is Place -> place(command)
        is Cancel -> cancel(command.id)
    }

    fun depth(side: Side) = ladders.getValue(side).levels.takeLast(5).sumOf { level -> level.orders.sumOf { it.open } }

    private fun place(placed: Place) {
        val order = Order(placed, placed.quantity)
        val against = ladders.getValue(placed.side.opposite)
        while (order.open > 0) {
            val level = against.bestWithin(placed.price) ?: break
            val other = level.orders.first()
            val quantity = minOf(order.open, other.open)
            order.open -= quantity
            other.open -= quantity
            val (buyer, seller) = if (placed.side == Side.BUY) order to other else other to order
            publish(Trade(buyer.placed.account, seller.placed.account, level.price, quantity))
            if (other.open == 0) resting.remove(level.orders.removeFirst().placed.id)
            if (level.orders.isEmpty()) against.levels.removeAt(against.levels.lastIndex)
        }
        if (order.open == 0) return
        if (!placed.rests) return publish(Dropped(placed.id, order.open))
        ladders.getValue(placed.side).levelAt(placed.price).orders.addLast(order)
        resting[placed.id] = order
        publish(Rested(placed.id))
    }

    private fun cancel(id: Long) {
        val order = resting.remove(id) ?: return
        val ladder = ladders.getValue(order.placed.side)
        val at = ladder.find(order.placed.price)
        ladder.levels[at].orders.remove(order)
        if (ladder.levels[at].orders.isEmpty()) ladder.levels.removeAt(at)
        publish(Dropped(id, order.open))
    }
}

data class Position(val shares: Long = 0, val cash: Long = 0)

fun main() {
    val random = Lcg(31)
    val checksum = Checksum()
    val positions = HashMap<Int, Position>()
    fun settle(account: Int, shares: Int, price: Int) {
        val before = positions[account] ?: Position()
        positions[account] = before.copy(shares = before.shares + shares, cash = before.cash - shares.toLong() * price)
    }
    val books = List(16) {
        Book { event ->
            when (event) {
                is Trade -> {
                    settle(event.buyer, event.quantity, event.price)
                    settle(event.seller, -event.quantity, event.price)
                }
                is Rested -> checksum.add(event.id)
                is Dropped -> checksum.add(event.quantity)
            }
        }
    }
    val window = 8000
    var id = 0L
    fun bookOf(id: Long) = books[(id % books.size).toInt()]
    repeat(sizeArgument()) {
        repeat(500) {
            val side = random.pick(Side.entries)
            val away = random.below(40) - 8
            val price = if (side == Side.BUY) 10000 - away else 10000 + away
            bookOf(++id).execute(Place(id, random.skewed(2000), side, price, 1 + random.skewed(500), random.percent(90)))
            if (id > window) bookOf(id - window).execute(Cancel(id - window))
        }
        for (side in Side.entries) checksum.add(random.pick(books).depth(side))
    }
    for ((account, position) in positions.entries.sortedBy { it.key }) checksum.add(account + position.shares + position.cash)
    println("checksum $checksum")
}
