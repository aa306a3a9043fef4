(module
  (func $divide (param i32) (result i32) (i32.div_s (i32.const 30) (local.get 0)))

  ;;! test profile=3
  (func (export "a call is inlined") (param $x i32) (result i32)
    (call $divide (local.get $x)))
)
