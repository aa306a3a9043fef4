(module
  (type $box (struct (field (mut i32))))
  (global $shared (mut (ref null $box)) (struct.new $box (i32.const 3)))

  ;;! test profile=100 disable=unroll
  (func (export "invariant loads stay in the first iteration") (param $x i32) (result i32)
    (local $i i32) (local $sum i32)
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (struct.get $box 0 (global.get $shared))))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))
    (local.get $sum))
)
