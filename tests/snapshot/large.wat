;; State of a chosen size, as objects or in linear memory, and calls that change one field of it.
(module
  (type $item (struct (field (mut i64)) (field (mut i64)) (field (mut i64)) (field (mut i64)) (field (mut i64))
                      (field (mut i64)) (field (mut i64))))
  (type $items (array (mut (ref null $item))))
  (memory 0)
  (global $items (mut (ref null $items)) (ref.null $items))

  (func (export "fill_objects") (param $bytes i32)
    (local $i i32)
    (global.set $items (array.new_default $items (local.tee $i (i32.div_u (local.get $bytes) (i32.const 64)))))
    (loop $next
      (array.set $items (global.get $items) (local.tee $i (i32.sub (local.get $i) (i32.const 1)))
                 (struct.new_default $item))
      (br_if $next (local.get $i))))

  (func $item (param $n i32) (result (ref null $item))
    (array.get $items (global.get $items) (i32.rem_u (local.get $n) (array.len (global.get $items)))))
  (func (export "read_objects") (param $n i32) (result i32) (i32.wrap_i64 (struct.get $item 0 (call $item (local.get $n)))))
  (func (export "change_objects") (param $n i32)
    (struct.set $item 0 (call $item (local.get $n)) (i64.add (struct.get $item 0 (call $item (local.get $n))) (i64.const 1))))

  (func (export "fill_memory") (param $bytes i32)
    (drop (memory.grow (i32.add (i32.shr_u (local.get $bytes) (i32.const 16)) (i32.const 1))))
    (memory.fill (i32.const 0) (i32.const 1) (local.get $bytes)))

  (func (export "grow") (param $pages i32) (result i32)
    (if (i32.lt_s (memory.grow (local.get $pages)) (i32.const 0)) (then unreachable))
    (memory.size))

  (func $address (param $n i32) (result i32)
    (i32.rem_u (i32.mul (local.get $n) (i32.const 64)) (i32.shl (memory.size) (i32.const 16))))
  (func (export "read_memory") (param $n i32) (result i32) (i32.load8_u (call $address (local.get $n))))
  (func (export "change_memory") (param $n i32)
    (i32.store (call $address (local.get $n)) (i32.add (i32.load (call $address (local.get $n))) (i32.const 1))))

  ;; These add `step` to a byte of every other page, or to a field of every object.
  (func (export "touch_memory") (param $step i32)
    (local $at i32)
    (loop $next
      (i32.store8 (local.get $at) (i32.add (i32.load8_u (local.get $at)) (local.get $step)))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8192)))
                             (i32.shl (memory.size) (i32.const 16))))))
  (func (export "touch_objects") (param $step i32)
    (local $i i32)
    (loop $next
      (struct.set $item 0 (call $item (local.get $i))
        (i64.add (struct.get $item 0 (call $item (local.get $i))) (i64.extend_i32_u (local.get $step))))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (array.len (global.get $items)))))))
