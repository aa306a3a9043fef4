;; The search for what an element holds on a way into a loop can come round to that same way in.
(module
  (type $numbers (array (mut i32)))
  ;; Each turn of the inner loop has loaded the next one's first element. The outer loop sometimes changes element 0.
  (func (export "nested") (param $rounds i32) (param $length i32) (result i32)
    (local $a (ref $numbers)) (local $i i32) (local $sum i32)
    (local.set $a (array.new $numbers (i32.const 3) (i32.add (local.get $length) (i32.const 1))))
    (array.set $numbers (local.get $a) (i32.const 0) (local.get $rounds))
    (loop $round
      (if (i32.eqz (i32.and (local.get $rounds) (i32.const 3)))
        (then (array.set $numbers (local.get $a) (i32.const 0) (local.get $sum))))
      (local.set $i (i32.const 0))
      (loop $pair
        (local.set $sum
          (i32.add
            (i32.mul (local.get $sum) (i32.const 31))
            (i32.xor
              (array.get $numbers (local.get $a) (local.get $i))
              (array.get $numbers (local.get $a) (i32.add (local.get $i) (i32.const 1))))))
        (br_if $pair (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (local.get $length))))
      (br_if $round (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum))
  ;; The index is 0 in the first turn, and 1 in all others.
  (func (export "settling") (param $rounds i32) (param $length i32) (result i32)
    (local $a (ref $numbers)) (local $i i32) (local $sum i32)
    (local.set $a (array.new $numbers (i32.const 3) (local.get $length)))
    (array.set $numbers (local.get $a) (i32.const 0) (local.get $rounds))
    (array.set $numbers (local.get $a) (i32.const 1) (local.get $length))
    (loop $round
      (local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 31)) (array.get $numbers (local.get $a) (local.get $i))))
      (if (i32.eqz (i32.and (local.get $rounds) (i32.const 3)))
        (then (array.set $numbers (local.get $a) (i32.const 1) (local.get $sum))))
      (local.set $i (i32.const 1))
      (br_if $round (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum)))

(assert_return (invoke "nested" (i32.const 11) (i32.const 5)) (i32.const 2039515784))
(assert_return (invoke "settling" (i32.const 11) (i32.const 5)) (i32.const 4228542080))
