(module
  ;;! test profile=3 disable=choose
  (func (export "equal phis become one") (param $x i32) (result i32)
    (local $one i32) (local $other i32)
    (if (local.get $x)
      (then (local.set $one (local.tee $other (i32.div_u (i32.const 12) (local.get $x))))))
    (i32.mul (local.get $one) (local.get $other)))
)
