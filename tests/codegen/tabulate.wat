(module
  (type $method (func (param i32) (result i32)))
  (type $class (struct (field (ref $method)) (field i32)))
  (type $object (struct (field (ref $class)) (field (mut i32))))
  (func $scale (type $method) (i32.mul (local.get 0) (i32.const 77)))
  (func $negate (type $method) (i32.sub (i32.const 0) (local.get 0)))
  (global $even_class (ref $class) (struct.new $class (ref.func $scale) (i32.const 6)))
  (global $odd_class (ref $class) (struct.new $class (ref.func $negate) (i32.const 7)))
  (func $new_even (result (ref $object)) (struct.new $object (global.get $even_class) (i32.const 0)))
  (global $even (mut (ref $object)) (struct.new $object (global.get $even_class) (i32.const 0)))
  (global $odd (mut (ref $object)) (struct.new $object (global.get $odd_class) (i32.const 0)))

  (func $rank (param $object (ref $object)) (result i32)
    (local $n i32) (local $sum i32)
    (local.set $n (struct.get $class 1 (struct.get $object 0 (local.get $object))))
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (local.get $n)))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))

  ;;! test profile=2
  (func (export "a function of the class becomes a table") (param $x i32) (result i32)
    (select (result (ref $object)) (global.get $odd) (global.get $even) (i32.and (local.get $x) (i32.const 1)))
    (call $rank))
)
