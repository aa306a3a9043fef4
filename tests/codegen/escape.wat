(module
  (type $box (struct (field (mut i32))))
  (global $sink (mut anyref) (ref.null any))

  ;;! test profile=3
  (func (export "an object that does not escape is not allocated") (param $x i32) (result i32)
    (local $box (ref null $box))
    (local.set $box (struct.new $box (local.get $x)))
    (if (local.get $x) (then (struct.set $box 0 (local.get $box) (i32.const 8))))
    (struct.get $box 0 (local.get $box)))

  ;;! test profile=3
  (func (export "an object that seldom escapes is allocated only then") (param $x i32) (result i32)
    (local $box (ref null $box))
    (local.set $box (struct.new $box (local.get $x)))
    (if (i32.eq (local.get $x) (i32.const 7))
      (then
        (global.set $sink (local.get $box))
        (struct.set $box 0 (ref.cast (ref $box) (global.get $sink)) (i32.const 70))))
    (struct.get $box 0 (local.get $box)))
)
