;; Exercises the collector: known numbers of stores, the `tenure` imports, and a live heap that turns over.
(module
  (type $node (struct (field $next (mut (ref null $node))) (field $number i32)))
  (type $nodes (array (mut (ref null $node))))
  (import "tenure" "gc" (func $gc))
  (import "tenure" "identity_hash" (func $hash (param anyref) (result i32)))
  (import "tenure" "weak_new" (func $weak_new (param anyref) (result externref)))
  (import "tenure" "weak_get" (func $weak_get (param externref) (result anyref)))

  (global $old (mut (ref null $node)) (ref.null $node))
  (global $table (mut (ref null $nodes)) (ref.null $nodes))
  (global $young (mut (ref null $node)) (ref.null $node))
  (global $weak (mut externref) (ref.null extern))

  (func $new (param $number i32) (result (ref $node))
    (struct.new $node (ref.null $node) (local.get $number)))

  ;; Leaves $old and $table old, in one region, and $young young.
  (func (export "prepare") (param $length i32)
    (global.set $old (call $new (i32.const 1)))
    (global.set $table (array.new_default $nodes (local.get $length)))
    (global.set $weak (call $weak_new (global.get $old)))
    (call $gc)
    (global.set $young (call $new (i32.const 2))))

  (func $store (param $count i32) (param $holder (ref null $node)) (param $value (ref null $node))
    (loop $again
      (struct.set $node $next (local.get $holder) (local.get $value))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func (export "store_null") (param i32) (call $store (local.get 0) (global.get $old) (ref.null $node)))
  (func (export "store_old_in_old") (param i32) (call $store (local.get 0) (global.get $old) (global.get $old)))
  (func (export "store_old_in_young") (param i32) (call $store (local.get 0) (global.get $young) (global.get $old)))
  (func (export "store_young_in_old") (param i32) (call $store (local.get 0) (global.get $old) (global.get $young)))

  (func (export "fill") (param $count i32)
    (loop $again
      (array.fill $nodes (global.get $table) (i32.const 0) (global.get $young) (array.len (global.get $table)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func (export "read_weak") (param $count i32)
    (loop $again
      (drop (call $weak_get (global.get $weak)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func (export "hash_of_young") (result i32) (call $hash (global.get $young)))
  (func (export "weak_is_cleared") (result i32) (ref.is_null (call $weak_get (global.get $weak))))
  (func (export "drop_old") (global.set $old (ref.null $node)))

  ;; Replaces random entries of the table with two new nodes, and traps if an entry has changed by itself.
  (func (export "turn_over") (param $count i32)
    (local $random i32) (local $index i32) (local $entry (ref null $node))
    (loop $again
      (local.set $random (i32.add (i32.mul (local.get $random) (i32.const 1664525)) (i32.const 1013904223)))
      (local.set $index (i32.rem_u (i32.shr_u (local.get $random) (i32.const 4)) (array.len (global.get $table))))
      (local.set $entry (array.get $nodes (global.get $table) (local.get $index)))
      (if (i32.eqz (ref.is_null (local.get $entry)))
        (then
          (if (i32.ne (struct.get $node $number (struct.get $node $next (local.get $entry))) (local.get $index))
            (then unreachable))))
      (array.set $nodes (global.get $table) (local.get $index)
        (struct.new $node (call $new (local.get $index)) (local.get $count)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))))
