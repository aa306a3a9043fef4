(module
  ;;! test
  (func (export "a loop of three turns is gone") (param $x i32) (result i32)
    (local $i i32)
    (loop $again
      (local.set $x (i32.xor (local.get $x) (i32.shr_u (local.get $x) (i32.sub (i32.const 9) (local.get $i)))))
      (br_if $again (i32.lt_s (local.tee $i (i32.add (local.get $i) (i32.const 2))) (i32.const 5))))
    (local.get $x))

  ;;! test unchanged disable=unroll
  (func (export "a loop of many turns stays") (param $x i32) (result i32)
    (local $i i32)
    (loop $again
      (local.set $x (i32.xor (local.get $x) (i32.shr_u (local.get $x) (local.get $i))))
      (br_if $again (i32.lt_s (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 17))))
    (local.get $x))
)
