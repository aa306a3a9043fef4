;; Object graphs that are hard on the collector's own lists and tables, and heaps and arrays of a given size.
(module
  (type $box (struct (field i32)))
  (type $refs (array (mut anyref)))
  (type $bytes (array (mut i8)))
  (type $longs (array (mut i64)))
  (import "tenure" "gc" (func $gc))
  (import "tenure" "identity_hash" (func $hash (param anyref) (result i32)))
  (import "tenure" "weak_new" (func $weak_new (param anyref) (result externref)))

  (global $kept (mut anyref) (ref.null any))
  (global $dropped (mut anyref) (ref.null any))

  (func $churn (param $mib i32)
    (local.set $mib (i32.shl (local.get $mib) (i32.const 10)))
    (loop $again
      (global.set $dropped (array.new_default $bytes (i32.const 1016)))
      (br_if $again (local.tee $mib (i32.sub (local.get $mib) (i32.const 1))))))

  ;; Makes garbage until it is stopped.
  (func (export "litter") (loop $again (call $churn (i32.const 1)) (br $again)))

  ;; An array of `length` slots, whose last holds what was kept before.
  (func $keep_array (param $length i32) (result (ref $refs))
    (local $array (ref $refs))
    (local.set $array (array.new_default $refs (local.get $length)))
    (array.set $refs (local.get $array) (i32.sub (local.get $length) (i32.const 1)) (global.get $kept))
    (global.set $kept (local.get $array))
    (local.get $array))

  ;; Points every slot of one old array at one young object, `rounds` times. Returns the last round's number.
  (func (export "fan_in") (param $length i32) (param $rounds i32) (result i32)
    (local $array (ref $refs))
    (local $round i32)
    (local.set $array (call $keep_array (local.get $length)))
    (loop $again
      (local.set $round (i32.add (local.get $round) (i32.const 1)))
      (array.fill $refs (local.get $array) (i32.const 0) (struct.new $box (local.get $round)) (local.get $length))
      (call $churn (i32.const 8))
      (br_if $again (i32.lt_u (local.get $round) (local.get $rounds))))
    (struct.get $box 0 (ref.cast (ref $box) (array.get $refs (local.get $array) (i32.shr_u (local.get $length) (i32.const 1))))))

  ;; A list of `count` arrays of 1,000 boxes each. A depth-first tracer meets every box before it scans any.
  (func (export "comb") (param $count i32)
    (local $array (ref $refs))
    (local $i i32)
    (loop $arrays
      (local.set $array (call $keep_array (i32.const 1001)))
      (local.set $i (i32.const 1000))
      (loop $boxes
        (local.set $i (i32.sub (local.get $i) (i32.const 1)))
        (array.set $refs (local.get $array) (local.get $i) (struct.new $box (local.get $i)))
        (br_if $boxes (local.get $i)))
      (br_if $arrays (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (call $gc))

  ;; A list of `count` arrays, with all 1,000 slots of each pointing at the next.
  (func (export "rope") (param $count i32)
    (loop $again
      (global.set $kept (array.new $refs (global.get $kept) (i32.const 1000)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  ;; Hashes `count` objects that die at once.
  (func (export "hash_garbage") (param $count i32)
    (loop $again
      (drop (call $hash (struct.new $box (local.get $count))))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  ;; Keeps `count` arrays of 1,000 objects that have hashes, or else of weak references.
  (func (export "keep_special") (param $count i32) (param $is_weak i32)
    (local $array (ref $refs))
    (local $i i32)
    (local $object anyref)
    (loop $arrays
      (local.set $array (call $keep_array (i32.const 1001)))
      (local.set $i (i32.const 1000))
      (loop $objects
        (local.set $i (i32.sub (local.get $i) (i32.const 1)))
        (local.set $object (struct.new $box (local.get $i)))
        (if (local.get $is_weak)
          (then (local.set $object (any.convert_extern (call $weak_new (local.get $object)))))
          (else (drop (call $hash (local.get $object)))))
        (array.set $refs (local.get $array) (local.get $i) (local.get $object))
        (br_if $objects (local.get $i)))
      (br_if $arrays (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  ;; Keeps `mib` MiB more in arrays of 1 KiB. Returns how many MiB the list that holds them has after a collection.
  (func (export "keep") (param $mib i32) (result i32)
    (local $count i32)
    (local $link anyref)
    (local.set $count (i32.shl (local.get $mib) (i32.const 10)))
    (loop $again
      (drop (call $keep_array (i32.const 254)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (call $gc)
    (local.set $link (global.get $kept))
    (loop $again
      (local.set $count (i32.add (local.get $count) (i32.const 1)))
      (local.set $link (array.get $refs (ref.cast (ref $refs) (local.get $link)) (i32.const 253)))
      (br_if $again (i32.eqz (ref.is_null (local.get $link)))))
    (i32.shr_u (local.get $count) (i32.const 10)))

  ;; Each of these makes an array, stores 7 in its last element, collects, and reads that back.
  (func (export "bytes") (param $length i32) (result i32)
    (local $array (ref $bytes))
    (local.set $array (array.new_default $bytes (local.get $length)))
    (local.set $length (i32.sub (local.get $length) (i32.const 1)))
    (array.set $bytes (local.get $array) (local.get $length) (i32.const 7))
    (global.set $kept (local.get $array))
    (call $gc)
    (array.get_u $bytes (local.get $array) (local.get $length)))

  (func (export "longs") (param $length i32) (result i32)
    (local $array (ref $longs))
    (local.set $array (array.new_default $longs (local.get $length)))
    (local.set $length (i32.sub (local.get $length) (i32.const 1)))
    (array.fill $longs (local.get $array) (local.get $length) (i64.const 7) (i32.const 1))
    (global.set $kept (local.get $array))
    (call $gc)
    (i32.wrap_i64 (array.get $longs (local.get $array) (local.get $length))))

  (func (export "references") (param $length i32) (result i32)
    (local $array (ref $refs))
    (local.set $array (call $keep_array (local.get $length)))
    (local.set $length (i32.sub (local.get $length) (i32.const 1)))
    (array.set $refs (local.get $array) (local.get $length) (struct.new $box (i32.const 7)))
    (call $churn (i32.const 8))
    (call $gc)
    (struct.get $box 0 (ref.cast (ref $box) (array.get $refs (local.get $array) (local.get $length))))))
