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

  ;;! test profile=2
  (func (export "a virtual call is devirtualised behind a guard") (param $x i32) (result i32)
    (local.get $x)
    (select (result (ref $object)) (global.get $odd) (global.get $even) (i32.and (local.get $x) (i32.const 1)))
    (call_ref $method (struct.get $class 0 (struct.get $object 0))))
)
