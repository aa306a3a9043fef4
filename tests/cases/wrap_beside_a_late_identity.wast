;; An i32.wrap_i64 feeds an operation whose other input becomes neutral only after the last folding: here, in the
;; unrolled turns of a loop. The upper half must still be cleared, whether the result is a value or an address.
(module
  (func (export "sum") (param $n i32) (param $k i32) (param $x i64) (result i64)
    (local $sum i64)
    (loop $l
      (local.set $sum (i64.add (local.get $sum)
        (i64.extend_i32_u (i32.or (local.get $k)
          (i32.wrap_i64 (i64.xor (local.get $x) (i64.shl (local.get $sum) (i64.const 40))))))))
      (local.set $k (i32.const 0))
      (br_if $l (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 1)) (i64.const 100000))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 1)) (i64.const 100000))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 1)) (i64.const 100000))
(assert_return (invoke "sum" (i32.const 100) (i32.const 0) (i64.const 1)) (i64.const 100))

(module
  (memory 1) (data (i32.const 8) "\07")
  (func (export "sum") (param $n i32) (param $k i32) (param $x i64) (result i32)
    (local $sum i32)
    (loop $l
      (local.set $sum (i32.add (local.get $sum)
        (i32.load (i32.add (local.get $k)
          (i32.wrap_i64 (i64.xor (local.get $x) (i64.shl (i64.extend_i32_u (local.get $n)) (i64.const 48))))))))
      (local.set $k (i32.const 0))
      (br_if $l (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 8)) (i32.const 700000))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 8)) (i32.const 700000))
(assert_return (invoke "sum" (i32.const 100000) (i32.const 0) (i64.const 8)) (i32.const 700000))
