;; A shopping cart, as a linked list in the heap. Nothing here knows that a durable instance is kept on disk.
(module
  (type $item (struct (field $cents i32) (field $next (ref null $item))))

  (global $items (mut (ref null $item)) (ref.null $item))

  (func $sum (param $item (ref null $item)) (param $cents i32) (result i32)
    (if (ref.is_null (local.get $item)) (then (return (local.get $cents))))
    (return_call $sum
      (struct.get $item $next (local.get $item))
      (i32.add (local.get $cents) (struct.get $item $cents (local.get $item)))))

  (func $total (export "total") (result i32)
    (call $sum (global.get $items) (i32.const 0)))

  ;; Adds an item, and returns the new total.
  (func (export "add") (param $cents i32) (result i32)
    (global.set $items (struct.new $item (local.get $cents) (global.get $items)))
    (call $total)))
