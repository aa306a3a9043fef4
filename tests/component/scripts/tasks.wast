;; Tasks that block on stacks of their own, with objects and contexts that must survive.

(component definition $Pair
  (component $Callee
    (core module $M
      (import "" "yield" (func $yield (result i32)))
      (import "" "get" (func $get (result i32)))
      (import "" "set" (func $set (param i32)))
      (type $box (struct (field i32)))
      (type $junk (array (mut i64)))
      (global $junk (mut (ref null $junk)) (ref.null $junk))
      (func $sum (param $n i32) (result i32) (local $box (ref $box))
        (if (i32.eqz (local.get $n)) (then (return (call $get))))
        (local.set $box (struct.new $box (local.get $n)))
        (global.set $junk (array.new_default $junk (i32.const 20000)))
        (drop (call $yield))
        (i32.add (call $sum (i32.sub (local.get $n) (i32.const 1))) (struct.get $box 0 (local.get $box))))
      ;; 1000 n, and the sum up to n. It traps if n is 13.
      (func (export "sum") (param $n i32) (result i32)
        (if (call $get) (then unreachable))
        (call $set (i32.mul (local.get $n) (i32.const 1000)))
        (call $sum (local.get $n))
        (if (i32.eq (local.get $n) (i32.const 13)) (then unreachable))))
    (core func $yield (canon thread.yield))
    (core func $get (canon context.get i32 0))
    (core func $set (canon context.set i32 0))
    (core instance $m (instantiate $M (with "" (instance
      (export "yield" (func $yield)) (export "get" (func $get)) (export "set" (func $set))))))
    (func (export "sum") async (param "n" u32) (result u32) (canon lift (core func $m "sum"))))

  (component $Caller
    (import "a" (func $a async (param "n" u32) (result u32)))
    (import "b" (func $b async (param "n" u32) (result u32)))
    (core module $Memory (memory (export "memory") 1))
    (core instance $memory (instantiate $Memory))
    (alias core export $memory "memory" (core memory $mem))
    (core module $M
      (import "" "memory" (memory 1))
      (import "" "a" (func $a (param i32 i32) (result i32)))
      (import "" "b" (func $b (param i32 i32) (result i32)))
      (import "" "new" (func $new (result i32)))
      (import "" "join" (func $join (param i32 i32)))
      (import "" "wait" (func $wait (param i32 i32) (result i32)))
      ;; Calls a(x) and b(y), and then a(1) many times, each of which waits to enter.
      (func (export "run") (param $x i32) (param $y i32) (param $many i32) (result i32) (local $set i32) (local $left i32)
        (local.set $set (call $new))
        (call $join (i32.shr_u (call $a (local.get $x) (i32.const 8)) (i32.const 4)) (local.get $set))
        (call $join (i32.shr_u (call $b (local.get $y) (i32.const 12)) (i32.const 4)) (local.get $set))
        (loop $next
          (call $join (i32.shr_u (call $a (i32.const 1) (i32.const 16)) (i32.const 4)) (local.get $set))
          (br_if $next (i32.lt_u (local.tee $left (i32.add (local.get $left) (i32.const 1))) (local.get $many))))
        (local.set $left (i32.add (local.get $left) (i32.const 2)))
        (loop $next
          (drop (call $wait (local.get $set) (i32.const 0)))
          (br_if $next (local.tee $left (i32.sub (local.get $left) (i32.eq (i32.load (i32.const 4)) (i32.const 2))))))
        (i32.add (i32.add (i32.load (i32.const 8)) (i32.load (i32.const 12))) (i32.load (i32.const 16)))))
    (core func $a' (canon lower (func $a) async (memory $mem)))
    (core func $b' (canon lower (func $b) async (memory $mem)))
    (core func $new (canon waitable-set.new))
    (core func $join (canon waitable.join))
    (core func $wait (canon waitable-set.wait (memory $mem)))
    (core instance $m (instantiate $M (with "" (instance
      (export "memory" (memory $mem)) (export "a" (func $a')) (export "b" (func $b'))
      (export "new" (func $new)) (export "join" (func $join)) (export "wait" (func $wait))))))
    (func (export "run") async (param "x" u32) (param "y" u32) (param "many" u32) (result u32) (canon lift (core func $m "run"))))

  (instance $a (instantiate $Callee))
  (instance $b (instantiate $Callee))
  (instance $caller (instantiate $Caller (with "a" (func $a "sum")) (with "b" (func $b "sum"))))
  (export "run" (func $caller "run")))

(component instance $pair $Pair)
(assert_return (invoke "run" (u32.const 100) (u32.const 60) (u32.const 1)) (u32.const 167881))
(assert_return (invoke "run" (u32.const 2) (u32.const 3) (u32.const 100)) (u32.const 6010))
;; The tasks that are blocked when another fails are unwound.
(assert_trap (invoke "run" (u32.const 100) (u32.const 13) (u32.const 3)) "unreachable")
