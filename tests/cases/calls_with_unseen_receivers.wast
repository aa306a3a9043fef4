;; Each caller is optimised while it has seen one class, and then gets other classes, null, an i31 and other types.
(module
  (rec
    (type $method (func (param (ref $object)) (result i32)))
    (type $vtable (struct (field (ref $method))))
    (type $interface (struct (field $id i32) (field (ref null $method))))
    (type $itable (array (ref $interface)))
    (type $object (sub (struct (field (ref $vtable)) (field (ref null $itable)))))
    (type $number (sub $object (struct (field (ref $vtable)) (field (ref null $itable)) (field i32))))
    (type $unrelated (struct (field i64))))
  (tag $failure (param i32))

  (func $one (type $method) (i32.const 1))
  (func $value (type $method) (struct.get $number 2 (ref.cast (ref $number) (local.get 0))))
  (func $fail (type $method) (throw $failure (i32.const 3)))
  (func $forward (type $method) (return_call $fail (local.get 0)))
  (func $mistyped (result i32) (i32.const 0))

  (global $plain (ref $vtable) (struct.new $vtable (ref.func $one)))
  (global $numeric (ref $vtable) (struct.new $vtable (ref.func $value)))
  (global $failing (ref $vtable) (struct.new $vtable (ref.func $forward)))
  (global $first (ref $itable) (array.new_fixed $itable 1 (struct.new $interface (i32.const 7) (ref.func $one))))
  (global $second (ref $itable)
    (array.new_fixed $itable 2
      (struct.new $interface (i32.const 6) (ref.func $one))
      (struct.new $interface (i32.const 7) (ref.func $value))))
  (global $missing (ref $itable) (array.new_fixed $itable 1 (struct.new $interface (i32.const 6) (ref.func $one))))
  (global $abstract (ref $itable) (array.new_fixed $itable 1 (struct.new $interface (i32.const 7) (ref.null nofunc))))

  (table $methods 4 funcref)
  (elem (table $methods) (i32.const 0) func $one $value $mistyped)

  (table $receivers anyref
    (elem
      (item (struct.new $object (global.get $plain) (global.get $first)))
      (item (struct.new $number (global.get $numeric) (global.get $second) (i32.const 20)))
      (item (struct.new $object (global.get $failing) (global.get $missing)))
      (item (struct.new $object (global.get $numeric) (global.get $abstract)))
      (item (struct.new $object (global.get $plain) (ref.null none)))
      (item (ref.null none))
      (item (ref.i31 (i32.const 4)))
      (item (struct.new $unrelated (i64.const -1)))))

  ;; Only a type that code allocates has its vtable and itable folded into its shapes.
  (func $allocate (result anyref) (struct.new $object (global.get $plain) (global.get $first)))

  (func $receiver (param $index i32) (result (ref null $object))
    (ref.cast (ref null $object) (table.get $receivers (local.get $index))))

  (func $find (param $object (ref null $object)) (param $id i32) (result (ref $interface))
    (local $at i32) (local $entry (ref $interface))
    (loop $next (result (ref $interface))
      (local.set $entry (array.get $itable (struct.get $object 1 (local.get $object)) (local.get $at)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br_if $next (i32.ne (struct.get $interface $id (local.get $entry)) (local.get $id)))
      (local.get $entry)))

  (func $virtual (export "virtual") (param $index i32) (result i32)
    (local $object (ref $object))
    (local.set $object (ref.as_non_null (call $receiver (local.get $index))))
    (block $caught (result i32)
      (try_table (result i32) (catch $failure $caught)
        (call_ref $method (local.get $object) (struct.get $vtable 0 (struct.get $object 0 (local.get $object)))))))

  (func $interface (export "interface") (param $index i32) (result i32)
    (local $object (ref null $object)) (local $found (ref $interface))
    (local.set $object (call $receiver (local.get $index)))
    (local.set $found (call $find (local.get $object) (i32.const 7)))
    (return_call_ref $method (ref.as_non_null (local.get $object)) (struct.get $interface 1 (local.get $found))))

  (func $indirect (export "indirect") (param $slot i32) (result i32)
    (call_indirect $methods (type $method) (ref.as_non_null (call $receiver (i32.const 1))) (local.get $slot)))

  (func (export "warm") (param $turns i32) (result i32)
    (local $sum i32)
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (call $virtual (i32.const 0))))
      (local.set $sum (i32.add (local.get $sum) (call $interface (i32.const 0))))
      (local.set $sum (i32.add (local.get $sum) (call $indirect (i32.const 0))))
      (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (local.get $sum)))

(assert_return (invoke "warm" (i32.const 100)) (i32.const 300))

(assert_return (invoke "virtual" (i32.const 0)) (i32.const 1))
(assert_return (invoke "virtual" (i32.const 1)) (i32.const 20))
(assert_return (invoke "virtual" (i32.const 2)) (i32.const 3))
(assert_trap (invoke "virtual" (i32.const 3)) "cast failure")
(assert_return (invoke "virtual" (i32.const 4)) (i32.const 1))
(assert_trap (invoke "virtual" (i32.const 5)) "null reference")
(assert_trap (invoke "virtual" (i32.const 6)) "cast failure")
(assert_trap (invoke "virtual" (i32.const 7)) "cast failure")

(assert_return (invoke "interface" (i32.const 0)) (i32.const 1))
(assert_return (invoke "interface" (i32.const 1)) (i32.const 20))
(assert_trap (invoke "interface" (i32.const 2)) "out of bounds array access")
(assert_trap (invoke "interface" (i32.const 3)) "null function reference")
(assert_trap (invoke "interface" (i32.const 4)) "null array reference")
(assert_trap (invoke "interface" (i32.const 5)) "null structure reference")
(assert_trap (invoke "interface" (i32.const 6)) "cast failure")
(assert_trap (invoke "interface" (i32.const 7)) "cast failure")

(assert_return (invoke "indirect" (i32.const 0)) (i32.const 1))
(assert_return (invoke "indirect" (i32.const 1)) (i32.const 20))
(assert_trap (invoke "indirect" (i32.const 2)) "indirect call type mismatch")
(assert_trap (invoke "indirect" (i32.const 3)) "uninitialized element")
(assert_trap (invoke "indirect" (i32.const 4)) "undefined element")
(assert_trap (invoke "indirect" (i32.const -1)) "undefined element")
