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

  ;;! test disable=choose
  (func (export "a three-way comparison on one way in becomes its branch") (param $x i32) (param $y i32) (result i32)
    (if (result i32) (i32.and (local.get $x) (i32.const 1))
      (then (select (i32.const -1) (i32.ne (local.get $x) (local.get $y)) (i32.lt_s (local.get $x) (local.get $y))))
      (else (i32.div_s (i32.const 40) (local.get $y))))
    (if (result i32) (i32.gt_s (i32.const 0))
      (then (i32.mul (local.get $x) (local.get $y)))
      (else (local.get $y))))
)
