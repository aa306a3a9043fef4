(module
  (type $box (struct (field (mut i32))))
  (global $shared (mut (ref $box)) (struct.new $box (i32.const 3)))

  ;;! test disable=thread
  (func (export "a new object that meets an old one is not allocated") (param $x i32) (result i32)
    (if (result (ref $box)) (i32.and (local.get $x) (i32.const 1))
      (then (struct.new $box (local.get $x)))
      (else (global.get $shared)))
    (struct.get $box 0))

  ;;! test profile=21 disable=peel,unroll
  (func (export "a loop is copied for a new cursor") (param $x i32) (result i32)
    (local $cursor (ref $box)) (local $sum i32)
    (struct.set $box 0 (global.get $shared) (i32.const 3))
    (local.set $cursor
      (if (result (ref $box)) (i32.and (local.get $x) (i32.const 1))
        (then (struct.new $box (i32.and (local.get $x) (i32.const 31))))
        (else (global.get $shared))))
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (struct.get $box 0 (local.get $cursor))))
      (struct.set $box 0 (local.get $cursor) (i32.sub (struct.get $box 0 (local.get $cursor)) (i32.const 1)))
      (br_if $again (struct.get $box 0 (local.get $cursor))))
    (i32.add (local.get $sum) (struct.get $box 0 (global.get $shared))))

  ;;! test unchanged disable=thread
  (func (export "nothing is copied for an object that escapes anyway") (param $x i32) (result i32)
    (global.set $shared
      (if (result (ref $box)) (i32.and (local.get $x) (i32.const 1))
        (then (struct.new $box (i32.const 3)))
        (else (global.get $shared))))
    (local.get $x))
)
