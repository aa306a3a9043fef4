(module
  (memory 1)
  (data (i32.const 0) "0123456789abcdefghijklmnopqrstuvwxyz")

  ;;! test profile=3
  (func (export "a mask and a comparison become a test") (param $x i32) (result i32)
    (if (i32.and (local.get $x) (i32.const 4)) (then (unreachable)))
    (local.get $x))

  ;;! test
  (func (export "a scaled sum is one operation") (param $a i32) (param $b i32) (result i32)
    (i32.add (i32.add (local.get $a) (i32.shl (local.get $b) (i32.const 3))) (i32.const -7)))

  ;;! test
  (func (export "an address that may wrap is computed in 32 bits") (param $x i32) (result i32)
    (i32.load (i32.add (i32.shl (local.get $x) (i32.const 2)) (i32.const 16))))

  ;;! test
  (func (export "an address that cannot wrap merges into its load") (param $x i32) (result i32)
    (i32.load (i32.add (i32.shl (i32.and (local.get $x) (i32.const 0x3fff)) (i32.const 2)) (i32.const 4))))

  ;;! test unchanged
  (func (export "a sum that may wrap is no offset") (param $x i32) (result i32)
    (i32.load (i32.add (local.get $x) (i32.const 5))))

  ;;! test unchanged
  (func (export "a shift that may wrap is no scale") (param $x i32) (result i32)
    (i32.load (i32.shl (i32.and (local.get $x) (i32.const 0x7fffffff)) (i32.const 2))))

  ;;! test
  (func (export "a wrapped sum is added in 32 bits") (param $x i32) (result i32)
    (i32.load8_u (i32.wrap_i64 (i64.add (i64.rotl (i64.extend_i32_s (local.get $x)) (i64.const 1)) (i64.const 5)))))

  ;;! test
  (func (export "a load extends its byte") (param $x i32) (result i32)
    (i32.extend8_s (i32.load8_u (local.get $x))))

  ;;! test
  (func (export "a load extends its word") (param $x i32) (result i32)
    (i32.wrap_i64 (i64.shr_u (i64.extend_i32_s (i32.load (local.get $x))) (i64.const 8))))

  ;;! test
  (func (export "a 32-bit operation needs no wrap before it") (param $a i32) (param $b i32) (result i32)
    (i32.load8_u
      (i32.xor (local.get $b) (i32.wrap_i64 (i64.mul (i64.extend_i32_s (local.get $a)) (i64.const 0x100000001))))))
)
