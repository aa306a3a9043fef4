;; An i32.wrap_i64 is added to what becomes a constant only after the last folding. The address may take the constant
;; as its offset, but not the whole i64 as its index. The address is 4 + 4.
(module
  (memory 1) (data (i32.const 8) "\07")
  (func (export "f") (param $p i32) (param $x i64) (param $y i64) (result i32)
    (local $j i32) (local $k i64) (local $at i32)
    (if (local.get $p) (then (unreachable)))
    (local.set $k (i64.const 4))
    (loop $a (if (local.get $p) (then (local.set $j (i32.wrap_i64 (local.get $y))) (br $a))))
    (loop $b (if (local.get $j) (then (local.set $k (local.get $y)) (br $b))))
    (local.set $at (i32.add (i32.wrap_i64 (i64.shr_u (local.get $x) (i64.const 1))) (i32.wrap_i64 (local.get $k))))
    (if (i64.eqz (local.get $y)) (then (i32.store (i32.const 100) (i32.const 1))))
    (i32.load (local.get $at))))
(assert_return (invoke "f" (i32.const 0) (i64.const 0x200000008) (i64.const 5)) (i32.const 7))
