;; Objects, functions, exceptions and storage pass between modules whose types are equivalent but declared apart.
(module $library
  (import "tenure" "gc" (func $gc))
  (type $node (sub (struct (field $value i32) (field $next (ref null $node)))))
  (type $step (func (param i32) (result i32)))
  (tag $found (export "found") (param (ref $node)))
  (memory (export "memory") 1 2)
  (table (export "steps") 2 funcref)
  (global $head (export "head") (mut (ref null $node)) (ref.null $node))
  (func (export "push") (param i32)
    (global.set $head (struct.new $node (local.get 0) (global.get $head))))
  (func (export "throw_head") (call $gc) (throw $found (ref.as_non_null (global.get $head))))
  (func (export "step") (param i32) (result i32) (return_call_indirect (type $step) (local.get 0) (i32.const 1)))
  (func (export "peek") (result i32) (i32.load (i32.const 65536))))
(register "library" $library)

(module $client
  (type $unrelated (array i8))
  (type $node (sub (struct (field $value i32) (field $next (ref null $node)))))
  (type $marked (sub $node (struct (field i32) (field (ref null $node)) (field $mark i64))))
  (import "library" "found" (tag $found (param (ref $node))))
  (import "library" "memory" (memory 1))
  (import "library" "steps" (table 2 funcref))
  (import "library" "head" (global $head (mut (ref null $node))))
  (import "library" "throw_head" (func $throw_head))
  (global $factor (mut i32) (i32.const 3))
  (elem (i32.const 1) $scale)
  (func $scale (param i32) (result i32) (i32.mul (local.get 0) (global.get $factor)))
  (func (export "push_marked") (param i32)
    (global.set $head (struct.new $marked (local.get 0) (global.get $head) (i64.const 9))))
  (func (export "catch_head") (result i32 i32)
    (local $caught (ref $node))
    (local.set $caught
      (block $handler (result (ref $node))
        (try_table (catch $found $handler) (call $throw_head))
        (unreachable)))
    (struct.get $node $value (local.get $caught))
    (ref.test (ref $marked) (local.get $caught)))
  (func (export "grow_and_poke")
    (drop (memory.grow (i32.const 1)))
    (i32.store (i32.const 65536) (i32.const 77))))

(invoke $library "push" (i32.const 10))
(assert_return (invoke $client "catch_head") (i32.const 10) (i32.const 0))
(invoke $client "push_marked" (i32.const 20))
(assert_return (invoke $client "catch_head") (i32.const 20) (i32.const 1))
(assert_exception (invoke $library "throw_head"))

;; The callee runs with its own instance.
(assert_return (invoke $library "step" (i32.const 5)) (i32.const 15))

(assert_trap (invoke $library "peek") "out of bounds memory access")
(invoke $client "grow_and_poke")
(assert_return (invoke $library "peek") (i32.const 77))

;; A final type is not equivalent to an open one.
(assert_unlinkable
  (module
    (type $node (struct (field i32) (field (ref null $node))))
    (import "library" "head" (global (mut (ref null $node)))))
  "incompatible import type")
