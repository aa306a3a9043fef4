(module
  (global $g (mut i32) (i32.const 0))

  ;;! test profile=5 disable=choose
  (func (export "a branch on a known boolean is skipped") (param $x i32) (result i32)
    (if (result i32) (local.get $x)
      (then (global.set $g (i32.const 1)) (i32.const 1))
      (else (global.set $g (i32.const 2)) (i32.const 0)))
    (if (result i32)
      (then (i32.div_u (i32.const 10) (local.get $x)))
      (else (global.get $g))))
)
