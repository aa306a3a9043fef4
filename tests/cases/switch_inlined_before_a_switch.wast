;; A callee that starts with a br_table is inlined into a block that ended in another br_table.
(module
  (func $inner (param i32) (result i32)
    (block (block (br_table 0 1 0 1 0 1 (local.get 0))) (return (i32.const 10)))
    (i32.const 20))
  (func (export "f") (param i32 i32) (result i32)
    (local.set 0 (call $inner (local.get 0)))
    (block (block (br_table 0 0 1 1 0 1 (local.get 1))) (return (i32.add (local.get 0) (i32.const 1))))
    (i32.add (local.get 0) (i32.const 2))))

(assert_return (invoke "f" (i32.const 0) (i32.const 0)) (i32.const 11))
(assert_return (invoke "f" (i32.const 1) (i32.const 1)) (i32.const 21))
(assert_return (invoke "f" (i32.const 2) (i32.const 2)) (i32.const 12))
(assert_return (invoke "f" (i32.const 3) (i32.const 3)) (i32.const 22))
(assert_return (invoke "f" (i32.const 6) (i32.const 6)) (i32.const 22))
