// Stresses coroutines: tasks that suspend on channels, under a scheduler of our own, fed by a generator.
// Size: thousands of messages.

import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.createCoroutine
import kotlin.coroutines.resume
import kotlin.coroutines.suspendCoroutine

class Scheduler {
    private val ready = ArrayDeque<() -> Unit>()

    fun post(task: () -> Unit) = ready.addLast(task)

    fun launch(body: suspend () -> Unit) {
        val start = body.createCoroutine(Continuation(EmptyCoroutineContext) { it.getOrThrow() })
        post { start.resume(Unit) }
    }

    suspend fun pause(): Unit = suspendCoroutine { post { it.resume(Unit) } }

    fun run() {
        while (true) (ready.removeFirstOrNull() ?: return)()
    }
}

class Channel<T : Any>(private val scheduler: Scheduler) {
    private val buffer = ArrayDeque<T>()
    private val receivers = ArrayDeque<Continuation<T>>()

    suspend fun send(item: T) {
        while (buffer.size >= 8) scheduler.pause()
        val receiver = receivers.removeFirstOrNull()
        if (receiver == null) buffer.addLast(item) else scheduler.post { receiver.resume(item) }
    }

    suspend fun receive(): T = buffer.removeFirstOrNull() ?: suspendCoroutine { receivers.addLast(it) }
}

sealed interface Message

data class Deposit(val account: Int, val amount: Long) : Message
data class Transfer(val from: Int, val to: Int, val amount: Long) : Message
data class Query(val account: Int, val reply: Channel<Long>) : Message

fun main() {
    val scheduler = Scheduler()
    val random = Lcg(3)
    val checksum = Checksum()
    val branches = List(64) { Channel<Message>(scheduler) }
    fun branchOf(account: Int) = branches[account % branches.size]

    for (inbox in branches) {
        scheduler.launch {
            val balances = HashMap<Int, Long>()
            while (true) {
                when (val message = inbox.receive()) {
                    is Deposit -> balances[message.account] = (balances[message.account] ?: 0) + message.amount
                    is Query -> message.reply.send(balances[message.account] ?: 0)
                    is Transfer -> {
                        balances[message.from] = (balances[message.from] ?: 0) - message.amount
                        scheduler.launch { branchOf(message.to).send(Deposit(message.to, message.amount)) }
                    }
                }
            }
        }
    }
    val accounts = sequence { while (true) yield(random.skewed(50_000)) }
    scheduler.launch {
        val reply = Channel<Long>(scheduler)
        for (account in accounts.take(1000 * sizeArgument())) {
            if (random.percent(80)) {
                branchOf(account).send(Transfer(account, random.below(50_000), random.below(500).toLong()))
            } else {
                branchOf(account).send(Query(account, reply))
                checksum.add(reply.receive())
            }
        }
    }
    scheduler.run()
    println("checksum $checksum")
}
