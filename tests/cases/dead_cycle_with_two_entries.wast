;; Two cases of a dispatch loop jump to each other, and the table leads to both. Only once the load of the state has been
;; forwarded is it known that neither runs, and each is then the other's only predecessor.
(module
  (type $box (struct (field (mut i32))))
  (global $turns (export "turns") (mut i32) (i32.const 0))
  (global $kept (export "kept") (mut (ref null $box)) (ref.null $box))
  (func (export "f") (param $x i32) (result i32)
    (local $state i32) (local $box (ref $box))
    (global.set $kept (local.tee $box (struct.new $box (i32.const 2))))
    (local.set $state (struct.get $box 0 (local.get $box)))
    (loop $again
      (block $last
        (block $second
          (block $first
            (block $before (br_table $first $second $last $before (local.get $state)))
            (local.set $x (i32.const 7)))
          (global.set $turns (i32.add (global.get $turns) (local.get $x))))
        (if (global.get $turns) (then (local.set $state (i32.const 0)) (br $again))))
      (local.set $x (i32.add (local.get $x) (i32.const 1))))
    (local.get $x)))

(assert_return (invoke "f" (i32.const 41)) (i32.const 42))
(assert_return (get "turns") (i32.const 0))
