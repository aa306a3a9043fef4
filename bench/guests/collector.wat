;; Loads for bench/collector.py. A record is a chain of nodes that ends in an array of bytes.
(module
  (import "tenure" "weak_new" (func $weak_new (param anyref) (result externref)))
  (type $bytes (array (mut i8)))
  (type $node (struct (field i64) (field i64) (field anyref)))
  (type $table (array (mut anyref)))
  (type $weak_table (array (mut externref)))
  (global $seed (mut i64) (i64.const 1))
  (global $sink (mut anyref) (ref.null any))

  (func $random (param $bound i32) (result i32)
    (global.set $seed
      (i64.add (i64.mul (global.get $seed) (i64.const 6364136223846793005)) (i64.const 1442695040888963407)))
    (i32.rem_u (i32.wrap_i64 (i64.shr_u (global.get $seed) (i64.const 33))) (local.get $bound)))

  (func $link (param $next anyref) (result anyref)
    (struct.new $node (global.get $seed) (global.get $seed) (local.get $next)))

  ;; With its place in a table, a record takes 200 bytes on average.
  (func $record (result anyref)
    (call $link (call $link (call $link
      (array.new_default $bytes (i32.add (i32.const 16) (call $random (i32.const 194))))))))

  (func $drop_records (param $count i32)
    (loop $next
      (global.set $sink (call $record))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func $fill (param $mebibytes i32) (result (ref $table)) (local $table (ref $table)) (local $i i32)
    (local.set $i (i32.mul (local.get $mebibytes) (i32.const 5243)))
    (local.set $table (array.new_default $table (local.get $i)))
    (loop $next
      (array.set $table (local.get $table) (local.tee $i (i32.sub (local.get $i) (i32.const 1))) (call $record))
      (br_if $next (local.get $i)))
    (local.get $table))

  ;; Keeps this much alive. Each turn replaces a record, the oldest or any, and drops four more at once.
  (func (export "replace") (param $mebibytes i32) (param $in_order i32) (param $turns i32)
    (local $table (ref $table)) (local $length i32)
    (local.set $length (array.len (local.tee $table (call $fill (local.get $mebibytes)))))
    (loop $next
      (array.set $table (local.get $table)
        (select (i32.rem_u (local.get $turns) (local.get $length)) (call $random (local.get $length))
          (local.get $in_order))
        (call $record))
      (call $drop_records (i32.const 4))
      (br_if $next (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))))))

  ;; Goes from keeping nothing to keeping everything, again and again.
  (func (export "surge") (param $rounds i32) (local $list anyref) (local $i i32)
    (loop $round
      (call $drop_records (i32.const 4000000))
      (local.set $i (i32.const 2000000))
      (loop $next
        (local.set $list (call $link (local.get $list)))
        (br_if $next (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))
      (global.set $sink (local.get $list))
      (local.set $list (ref.null any))
      (call $drop_records (i32.const 4000000))
      (global.set $sink (call $fill (i32.const 48)))
      (br_if $round (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1))))))

  ;; Keeps this many objects, and a weak reference to each. Each turn replaces one pair.
  (func (export "weak") (param $count i32) (param $turns i32)
    (local $strong (ref $table)) (local $weak (ref $weak_table)) (local $i i32) (local $object anyref)
    (local.set $strong (array.new_default $table (local.get $count)))
    (local.set $weak (array.new_default $weak_table (local.get $count)))
    (loop $next
      (local.set $i (i32.rem_u (local.get $turns) (local.get $count)))
      (array.set $table (local.get $strong) (local.get $i) (local.tee $object (call $link (ref.null any))))
      (array.set $weak_table (local.get $weak) (local.get $i) (call $weak_new (local.get $object)))
      (call $drop_records (i32.const 1))
      (br_if $next (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))))
