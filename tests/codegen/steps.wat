(module
  ;;! test profile=100 disable=unroll,peel
  (func (export "an increment waits for the last use of the old value") (param $x i32) (result i32)
    (local $i i32) (local $old i32) (local $sum i32)
    (loop $again
      (local.set $old (local.get $i))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (local.set $sum (i32.xor (local.get $sum) (local.get $old)))
      (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))
    (local.get $sum))

  ;;! test
  (func (export "the same, with the counter used after the loop") (param $a i32) (param $b i32) (result i32)
    (local $i i32) (local $old i32) (local $sum i32)
    (loop $again
      (local.set $old (local.get $i))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (local.set $sum (i32.add (i32.mul (local.get $sum) (local.get $b)) (local.get $old)))
      (br_if $again (i32.lt_u (local.get $i) (i32.and (local.get $a) (i32.const 127)))))
    (i32.add (local.get $sum) (local.get $i)))
)
