(module
  (type $ints (array (mut i32)))
  (memory 1)
  (data (i32.const 0) "0123456789abcdefghijklmnopqrstuvwxyz")

  ;;! test profile=100 disable=peel
  (func (export "a small loop does several iterations for each poll") (param $x i32) (result i32)
    (local $i i32) (local $sum i32)
    (loop $again
      (local.set $sum (i32.xor (local.get $sum) (local.get $i)))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))
    (local.get $sum))

  ;;! test
  (func (export "any iteration may trap") (param $a i32) (param $b i32) (result i32)
    (local $i i32) (local $sum i32)
    (loop $again
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (local.set $sum
        (i32.add (i32.mul (local.get $sum) (i32.const 31)) (i32.load8_u (i32.add (local.get $b) (local.get $i)))))
      (br_if $again (i32.lt_u (local.get $i) (i32.and (local.get $a) (i32.const 127)))))
    (i32.add (local.get $sum) (local.get $i)))

  ;;! test
  (func (export "any iteration may leave, with its values swapped") (param $a i32) (param $b i32) (result i32)
    (local $i i32) (local $other i32)
    (loop $again
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (local.get $other) (local.set $other (local.get $b)) (local.set $b)
      (if (i32.eq (local.get $i) (i32.const 100)) (then (return (local.get $b))))
      (br_if $again (i32.lt_u (local.get $i) (i32.and (local.get $a) (i32.const 127)))))
    (i32.add (local.get $other) (local.get $i)))

  ;;! test
  (func (export "an iteration reads what the last one stored") (param $a i32) (param $b i32) (result i32)
    (local $i i32) (local $old i32) (local $sum i32) (local $array (ref null $ints))
    (local.set $array (array.new_default $ints (i32.const 70)))
    (loop $again
      (local.set $old (local.get $i))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (array.set $ints (local.get $array) (local.get $i) (local.get $sum))
      (local.set $sum (i32.add (local.get $b) (array.get $ints (local.get $array) (local.get $old))))
      (br_if $again (i32.lt_u (local.get $i) (i32.and (local.get $a) (i32.const 127)))))
    (i32.add (local.get $sum) (local.get $i)))
)
