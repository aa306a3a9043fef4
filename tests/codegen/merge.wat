(module
  (type $box (struct (field (mut i32))))

  ;;! test profile=3 disable=thread
  (func (export "objects that meet at a phi are not allocated") (param $x i32) (result i32)
    (if (result (ref $box)) (i32.and (local.get $x) (i32.const 1))
      (then (struct.new $box (local.get $x)))
      (else (struct.new $box (i32.const 9))))
    (struct.get $box 0))
)
