;; A cache that replaces its entries without end. The table lives long and the entries die young, so each
;; replacement stores a young object in an old one: work for the post barrier and the collector.
(module
  (type $entry (struct (field $key i32) (field $history (ref null $entry))))
  (type $table (array (mut (ref null $entry))))

  (global $slots i32 (i32.const 50000))
  (global $table (ref $table) (array.new_default $table (global.get $slots)))
  (global $stored (mut i32) (i32.const 0))

  ;; Stores an entry, and keeps the one that it replaces for every third key.
  (func $store (param $key i32)
    (local $slot i32)
    (local.set $slot (i32.rem_u (i32.mul (local.get $key) (i32.const 7919)) (global.get $slots)))
    (array.set $table (global.get $table) (local.get $slot)
      (struct.new $entry
        (local.get $key)
        (if (result (ref null $entry)) (i32.rem_u (local.get $key) (i32.const 3))
          (then (ref.null $entry))
          (else (array.get $table (global.get $table) (local.get $slot)))))))

  ;; Stores `count` entries, and returns how many this instance has stored in all.
  (func $fill (export "fill") (param $count i32) (result i32)
    (block $done
      (loop $next
        (br_if $done (i32.le_s (local.get $count) (i32.const 0)))
        (global.set $stored (i32.add (global.get $stored) (i32.const 1)))
        (call $store (global.get $stored))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $next)))
    (global.get $stored)))
