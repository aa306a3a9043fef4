(module
  (type $box (struct (field (mut i32))))
  (global $shared (mut (ref $box)) (struct.new $box (i32.const 3)))

  (func $replace (param $value i32)
    (global.set $shared (struct.new $box (local.get $value))))

  ;;! test profile=100 disable=unroll,inline
  (func (export "a call that is seldom made does not keep loads in a loop") (param $x i32) (result i32)
    (local $i i32) (local $sum i32)
    (call $replace (i32.const 3))
    (loop $again
      (if (i32.eq (i32.add (local.get $i) (local.get $x)) (i32.const 40))
        (then (call $replace (local.get $sum))))
      (local.set $sum (i32.add (local.get $sum) (struct.get $box 0 (global.get $shared))))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))
    (local.get $sum))
)
