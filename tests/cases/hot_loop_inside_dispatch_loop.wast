;; Optimised code is entered at the inner loop. The rest of that turn of the outer loop, which stands for gotos, can
;; both go round and fall off the end.
(module
  (func (export "run") (param $rounds i32) (param $turns i32) (result i32)
    (local $state i32) (local $sum i32) (local $i i32)
    (loop $dispatch
      (block $second
        (block $first (br_table $first $second (local.get $state)))
        (local.set $sum (i32.add (local.get $sum) (i32.const 7))))
      (local.set $i (local.get $turns))
      (loop $inner
        (local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 3)) (local.get $i)))
        (br_if $inner (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
      (if (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))
        (then (local.set $state (i32.const 1)) (br $dispatch))))
    (local.get $sum)))

(assert_return (invoke "run" (i32.const 2) (i32.const 10)) (i32.const -1979661003))
(assert_return (invoke "run" (i32.const 1) (i32.const 30000000)) (i32.const -948525497))
(assert_return (invoke "run" (i32.const 2) (i32.const 3000000)) (i32.const -2032697017))
