(module
  ;;! test profile=3
  (func (export "a value is computed where it is needed") (param $x i32) (result i32)
    (local $square i32)
    (local.set $square (i32.mul (local.get $x) (local.get $x)))
    (if (i32.eq (local.get $x) (i32.const 7)) (then (return (local.get $square))))
    (i32.const 1))
)
