(module
  (type $box (struct (field (mut i32))))
  (type $link (struct (field (mut anyref))))
  (global $shared (mut (ref null $box)) (struct.new $box (i32.const 3)))
  (global $sink (mut anyref) (ref.null any))

  ;;! test profile=3
  (func (export "neighbouring objects share one test of the buffer") (param $x i32) (result i32)
    (global.set $sink (struct.new $link (struct.new $box (local.get $x))))
    (local.get $x))

  ;;! test profile=3 disable=escape
  (func (export "a store into a new object has no barrier") (param $x i32) (result i32)
    (local $link (ref $link))
    (global.set $sink (local.tee $link (struct.new_default $link)))
    (struct.set $link 0 (local.get $link) (global.get $shared))
    (local.get $x))
)
