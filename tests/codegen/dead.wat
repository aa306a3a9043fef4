(module
  ;;! test profile=3 disable=select,sink
  (func (export "an unused value is not computed") (param $x i32) (result i32)
    (drop (i32.mul (local.get $x) (local.get $x)))
    (local.get $x))
)
