(module
  (type $box (struct (field (mut i32))))
  (type $ints (array (mut i32)))
  (global $ints (mut (ref null $ints)) (array.new $ints (i32.const 2) (i32.const 100)))
  (global $shared (mut (ref null $box)) (struct.new $box (i32.const 3)))
  (global $alias (mut (ref null $box)) (ref.null $box))
  (func $start (global.set $alias (global.get $shared)))
  (start $start)

  ;;! test profile=3
  (func (export "a stored value is not loaded again") (param $x i32) (result i32)
    (local $box (ref null $box))
    (local.set $box (global.get $shared))
    (struct.set $box 0 (local.get $box) (local.get $x))
    (struct.get $box 0 (local.get $box)))

  ;;! test profile=3 unchanged
  (func (export "a field is loaded again after a store through an alias") (param $x i32) (result i32)
    (local $box (ref null $box))
    (local.set $box (global.get $shared))
    (struct.set $box 0 (local.get $box) (local.get $x))
    (struct.set $box 0 (global.get $alias) (i32.const 9))
    (struct.get $box 0 (local.get $box)))

  ;;! test profile=3 unchanged
  (func (export "an element is loaded again after a fill") (param $x i32) (result i32)
    (local $array (ref null $ints))
    (local.set $array (global.get $ints))
    (array.set $ints (local.get $array) (local.get $x) (i32.const 5))
    (array.fill $ints (local.get $array) (i32.const 0) (i32.const 6) (i32.const 10))
    (array.get $ints (local.get $array) (local.get $x)))

  (type $numbers (array (mut i32)))

  ;;! test disable=unroll,peel
  (func (export "an element is carried from one turn to the next") (param $x i32) (result i32)
    (local $sums (ref $numbers)) (local $i i32)
    (local.set $sums (array.new_default $numbers (i32.const 40)))
    (array.set $numbers (local.get $sums) (i32.const 0) (local.get $x))
    (local.set $i (i32.const 1))
    (loop $again
      (array.set $numbers (local.get $sums) (local.get $i)
        (i32.add (array.get $numbers (local.get $sums) (i32.sub (local.get $i) (i32.const 1))) (local.get $i)))
      (br_if $again (i32.lt_s (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 40))))
    (array.get $numbers (local.get $sums) (i32.const 20)))
)
