;; The `tenure` imports: a weak reference is cleared once nothing else holds its object, and a hash outlasts a move.
;;
;;   vmctl run --invoke check examples/guests/weak.wat      prints 1, 1 and 1
(module
  (import "tenure" "gc" (func $gc))
  (import "tenure" "identity_hash" (func $identity_hash (param anyref) (result i32)))
  (import "tenure" "weak_new" (func $weak_new (param anyref) (result externref)))
  (import "tenure" "weak_get" (func $weak_get (param externref) (result anyref)))

  (type $cell (struct (field (mut i32))))
  (global $strong (mut anyref) (ref.null any))
  (global $weak (mut externref) (ref.null extern))

  (func $make
    (global.set $strong (struct.new_default $cell))
    (global.set $weak (call $weak_new (global.get $strong))))

  (func $is_cleared (result i32)
    (ref.is_null (call $weak_get (global.get $weak))))

  (func $hash (result i32)
    (call $identity_hash (global.get $strong)))

  ;; Whether the hash stayed the same, the object stayed while it was held, and it went afterwards.
  (func (export "check") (result i32 i32 i32)
    (call $make)
    (i32.eq (call $hash) (block (result i32) (call $gc) (call $hash)))
    (i32.eqz (call $is_cleared))
    (global.set $strong (ref.null any))
    (call $gc)
    (call $is_cleared)))
