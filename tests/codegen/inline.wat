(module
  (func $divide (param i32) (result i32) (i32.div_s (i32.const 30) (local.get 0)))

  ;;! test profile=3
  (func (export "a call is inlined") (param $x i32) (result i32)
    (call $divide (local.get $x)))

  (tag $complaint (param i32))
  (global $checks (mut i32) (i32.const 0))

  (func $check (param $x i32)
    (if (i32.lt_s (local.get $x) (i32.const 0))
      (then (throw $complaint (i32.add (i32.mul (local.get $x) (local.get $x)) (global.get $checks))))))

  (func $count_and_check (param $x i32)
    (global.set $checks (i32.add (global.get $checks) (i32.const 1)))
    (if (i32.lt_s (local.get $x) (i32.const 0))
      (then (throw $complaint (i32.add (i32.mul (local.get $x) (local.get $x)) (global.get $checks))))))

  ;;! test
  (func (export "a check that has never failed calls the function to fail") (param $x i32) (result i32)
    (global.set $checks (i32.const 0))
    (try_table (catch $complaint 0) (call $check (local.get $x)))
    (i32.const 1))

  ;;! test
  (func (export "a check that has changed something is inlined whole") (param $x i32) (result i32)
    (global.set $checks (i32.const 0))
    (try_table (catch $complaint 0) (call $count_and_check (local.get $x)))
    (i32.const 1))
)
