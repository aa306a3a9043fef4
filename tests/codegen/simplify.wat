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

  ;;! test disable=unroll,peel
  (func (export "bytes that slide through a window need no mask") (param $x i32) (result i32)
    (local $a i32) (local $b i32) (local $c i32) (local $d i32) (local $e i32) (local $sum i32)
    (local.set $x (i32.and (local.get $x) (i32.const 127)))
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (i32.and (local.get $e) (i32.const 255))))
      (local.set $e (local.get $d))
      (local.set $d (local.get $c))
      (local.set $c (local.get $b))
      (local.set $b (local.get $a))
      (local.set $a (i32.shr_u (i32.mul (local.get $x) (i32.const 0x9e3779b9)) (i32.const 24)))
      (br_if $again (i32.gt_s (local.tee $x (i32.sub (local.get $x) (i32.const 1))) (i32.const 0))))
    (local.get $sum))
)
