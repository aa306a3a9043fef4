;; A load that can never run reads a new object as another type, whose field cannot be null. The phi that is made for it
;; does run, holds null, and is the twin of the phi of $found.
(module
  (type $leaf (struct))
  (type $maybe (struct (field (mut (ref null $leaf)))))
  (type $surely (struct (field (mut (ref $leaf)))))
  (global $any (export "any") (mut anyref) (ref.null any))
  (global $leaf (export "leaf") (mut (ref $leaf)) (struct.new $leaf))
  (global $count (export "count") (mut i32) (i32.const 0))
  (func (export "null") (param $way i32) (param $never i32) (result i32)
    (local $found (ref null $leaf))
    (global.set $any (struct.new_default $maybe))
    (block $join
      (if (i32.eq (local.get $way) (i32.const 1)) (then (global.set $count (i32.const 1)) (br $join)))
      (br_if $join (i32.eqz (local.get $way)))
      (local.set $found (global.get $leaf))
      (struct.set $surely 0 (ref.cast (ref $surely) (global.get $any)) (ref.as_non_null (local.get $found))))
    (if (local.get $never)
      (then (global.set $leaf (struct.get $surely 0 (ref.cast (ref $surely) (global.get $any))))))
    (ref.is_null (local.get $found))))
(assert_return (invoke "null" (i32.const 0) (i32.const 0)) (i32.const 1))
(assert_return (invoke "null" (i32.const 1) (i32.const 0)) (i32.const 1))
(assert_trap (invoke "null" (i32.const 0) (i32.const 1)) "cast failure")
