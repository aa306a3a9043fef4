// Stresses what a compiler does: casts over sealed classes, immutable environments, union-find and rewriting trees.
// Size: programs whose types are inferred.

sealed interface Term

data class Literal(val value: Int) : Term
data class Name(val name: String) : Term
data class Lambda(val parameter: String, val body: Term) : Term
data class Apply(val function: Term, val argument: Term) : Term
data class Let(val name: String, val value: Term, val body: Term) : Term
data class Both(val first: Term, val second: Term) : Term

sealed interface Type

class Unknown(var solution: Type? = null) : Type
data class Constructed(val name: String, val arguments: List<Type> = emptyList()) : Type

class Scope(val name: String, val type: Type, val outer: Scope?)

tailrec fun Type.resolved(): Type {
    val next = (this as? Unknown)?.solution ?: return this
    return next.resolved()
}

fun Type.mentions(unknown: Unknown): Boolean = when (val type = resolved()) {
    is Unknown -> type === unknown
    is Constructed -> type.arguments.any { it.mentions(unknown) }
}

fun Type.show(names: MutableMap<Unknown, String>, depth: Int): String = when (val type = resolved()) {
    is Unknown -> names.getOrPut(type) { "t${names.size}" }
    is Constructed -> if (depth == 0) "_" else type.arguments.joinToString(",", "${type.name}(", ")") { it.show(names, depth - 1) }
}

class Checker {
    var errors = 0

    private fun unify(left: Type, right: Type) {
        val a = left.resolved()
        val b = right.resolved()
        when {
            a === b -> {}
            a is Unknown -> if (b.mentions(a)) errors++ else a.solution = b
            b is Unknown -> unify(b, a)
            a is Constructed && b is Constructed && a.name == b.name -> a.arguments.zip(b.arguments, ::unify)
            else -> errors++
        }
    }

    fun infer(term: Term, scope: Scope?): Type = when (term) {
        is Literal -> Constructed("int")
        is Name -> generateSequence(scope) { it.outer }.firstOrNull { it.name == term.name }?.type ?: Unknown()
        is Lambda -> Unknown().let { Constructed("fun", listOf(it, infer(term.body, Scope(term.parameter, it, scope)))) }
        is Apply -> Unknown().also { unify(infer(term.function, scope), Constructed("fun", listOf(infer(term.argument, scope), it))) }
        is Let -> infer(term.body, Scope(term.name, infer(term.value, scope), scope))
        is Both -> Constructed("pair", listOf(infer(term.first, scope), infer(term.second, scope)))
    }
}

fun Term.simplified(): Term = when (this) {
    is Literal, is Name -> this
    is Lambda -> copy(body = body.simplified())
    is Let -> if (body == Name(name)) value.simplified() else copy(value = value.simplified(), body = body.simplified())
    is Both -> Both(first.simplified(), second.simplified())
    is Apply -> when (val callee = function.simplified()) {
        is Lambda -> Let(callee.parameter, argument.simplified(), callee.body)
        else -> Apply(callee, argument.simplified())
    }
}

fun Lcg.term(names: List<String>, depth: Int): Term = when (if (depth == 0) below(2) else 2 + below(4)) {
    0 -> Literal(below(100))
    1 -> Name(pick(names))
    2 -> Lambda(pick(names), term(names, depth - 1))
    3 -> Apply(term(names, depth - 1), term(names, depth - 1))
    4 -> Let(pick(names), term(names, depth - 1), term(names, depth - 1))
    else -> Both(term(names, depth - 1), term(names, depth - 1))
}

fun main() {
    val random = Lcg(23)
    val names = List(12) { random.word() }
    val checker = Checker()
    val checksum = Checksum()
    repeat(sizeArgument()) { checksum.add(checker.infer(random.term(names, 11).simplified(), null).show(HashMap(), 5)) }
    println("${checker.errors} errors, checksum $checksum")
}
