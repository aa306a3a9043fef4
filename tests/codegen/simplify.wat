(module
  (type $box (struct (field (mut i32))))
  (type $ints (array (mut i32)))
  (global $ints (mut (ref null $ints)) (array.new $ints (i32.const 2) (i32.const 100)))
  (global $any (mut anyref) (struct.new $box (i32.const 4)))

  ;;! test profile=3
  (func (export "equal values are computed once") (param $x i32) (result i32)
    (i32.add (i32.mul (local.get $x) (local.get $x)) (i32.mul (local.get $x) (local.get $x))))

  ;;! test profile=1
  (func (export "a repeated cast is dropped") (param $x i32) (result i32)
    (local $any anyref)
    (local.set $any (select (result anyref) (global.get $any) (ref.i31 (i32.const 1)) (local.get $x)))
    (drop (ref.cast (ref $box) (local.get $any)))
    (struct.get $box 0 (ref.cast (ref $box) (local.get $any))))

  ;;! test profile=5
  (func (export "a repeated bounds check is dropped") (param $x i32) (result i32)
    (local $array (ref null $ints))
    (local.set $array (global.get $ints))
    (array.set $ints (local.get $array) (local.get $x) (i32.const 2))
    (array.get $ints (local.get $array) (local.get $x)))
)
