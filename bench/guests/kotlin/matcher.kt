// Stresses deep virtual calls and closures: a backtracking pattern matcher, written with continuations.
// Size: rounds over the text.

class Input(val text: String) {
    val starts = IntArray(8)
    val ends = IntArray(8)
}

fun interface Continuation {
    fun resume(at: Int): Boolean
}

sealed class Pattern {
    abstract fun match(input: Input, at: Int, next: Continuation): Boolean
}

class Literal(private val char: Char) : Pattern() {
    override fun match(input: Input, at: Int, next: Continuation) =
        at < input.text.length && input.text[at] == char && next.resume(at + 1)
}

class CharClass(private val ranges: List<CharRange>, private val negated: Boolean) : Pattern() {
    override fun match(input: Input, at: Int, next: Continuation) =
        at < input.text.length && ranges.any { input.text[at] in it } != negated && next.resume(at + 1)
}

class Chain(private val first: Pattern, private val second: Pattern) : Pattern() {
    override fun match(input: Input, at: Int, next: Continuation) = first.match(input, at) { second.match(input, it, next) }
}

class Choice(private val options: List<Pattern>) : Pattern() {
    override fun match(input: Input, at: Int, next: Continuation) = options.any { it.match(input, at, next) }
}

class Repeat(private val body: Pattern, private val least: Int, private val most: Int) : Pattern() {
    private fun more(input: Input, at: Int, count: Int, next: Continuation): Boolean =
        (count < most && body.match(input, at) { it > at && more(input, it, count + 1, next) }) ||
            (count >= least && next.resume(at))

    override fun match(input: Input, at: Int, next: Continuation) = more(input, at, 0, next)
}

class Group(private val body: Pattern, private val number: Int) : Pattern() {
    override fun match(input: Input, at: Int, next: Continuation) = body.match(input, at) { end ->
        val oldStart = input.starts[number]
        val oldEnd = input.ends[number]
        input.starts[number] = at
        input.ends[number] = end
        next.resume(end).also { matched ->
            if (!matched) {
                input.starts[number] = oldStart
                input.ends[number] = oldEnd
            }
        }
    }
}

class PatternParser(private val source: String) {
    private var at = 0
    private var groups = 0

    private fun accept(char: Char) = (source.getOrNull(at) == char).also { if (it) at++ }

    fun choice(): Pattern {
        val options = mutableListOf(chain())
        while (accept('|')) options += chain()
        return options.singleOrNull() ?: Choice(options)
    }

    private fun chain(): Pattern {
        val first = repeated(atom())
        return if (at == source.length || source[at] in "|)") first else Chain(first, chain())
    }

    private fun repeated(body: Pattern) = when {
        accept('*') -> Repeat(body, 0, Int.MAX_VALUE)
        accept('+') -> Repeat(body, 1, Int.MAX_VALUE)
        accept('?') -> Repeat(body, 0, 1)
        else -> body
    }

    private fun atom(): Pattern = when {
        accept('(') -> groups++.let { Group(choice(), it) }.also { check(accept(')')) }
        accept('[') -> {
            val negated = accept('^')
            val ranges = buildList {
                while (!accept(']')) {
                    val low = source[at++]
                    add(low..if (accept('-')) source[at++] else low)
                }
            }
            CharClass(ranges, negated)
        }
        else -> Literal(source[at++])
    }
}

fun line(random: Lcg) = List(4 + random.below(8)) {
    when (random.below(12)) {
        0 -> "${random.word()}@${random.word()}.${random.pick(listOf("com", "org", "net"))}"
        1 -> List(4) { random.below(256) }.joinToString(".")
        2 -> "${random.word()}=${random.below(100000)}"
        3 -> "\"${random.word()} ${random.word()}\""
        else -> random.word()
    }
}.joinToString(" ")

fun main() {
    val random = Lcg(29)
    val lines = List(400) { line(random) }
    val patterns = listOf(
        "([a-z0-9_]+)@([a-z]+).(com|org|net)",
        "([0-9]+).([0-9]+).([0-9]+).([0-9]+)",
        "([a-z]+)=([0-9]+|true|false)",
        "\"([^\"]*)\"",
        "(a|e|i|o|u)[a-z]*(ing|ed|s) ",
        "([a-m]+ ?)+z",
    ).map { PatternParser(it).choice() }
    val checksum = Checksum()
    repeat(sizeArgument()) {
        for (text in lines) {
            val input = Input(text)
            for (pattern in patterns) {
                var end = 0
                val start = text.indices.firstOrNull { at -> pattern.match(input, at) { end = it; true } } ?: continue
                checksum.add(start * 1000 + end)
                checksum.add(input.ends[0] - input.starts[0])
            }
        }
    }
    println("checksum $checksum")
}
