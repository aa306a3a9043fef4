;; `run` calls another component without blocking, so that the callee runs on a coroutine.
(component
  (component $Inner
    (core module $M
      (type $node (struct (field $next (ref null $node))))
      (global $kept (mut (ref null $node)) (ref.null $node))
      (func $spin (loop $again (drop (struct.new $node (global.get $kept))) (br $again)))
      (func $crash unreachable)
      ;; Keeps so many more objects. 0 never returns, and 1 traps.
      (func $keep (export "keep") (param $count i32)
        (if (i32.eqz (local.get $count)) (then (call $spin)))
        (if (i32.eq (local.get $count) (i32.const 1)) (then (call $crash)))
        (loop $again
          (global.set $kept (struct.new $node (global.get $kept)))
          (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))))
    (core instance $m (instantiate $M))
    (func (export "keep") async (param "count" u32) (canon lift (core func $m "keep"))))

  (component $Outer
    (import "keep" (func $keep async (param "count" u32)))
    (core module $Memory (memory (export "memory") 1))
    (core instance $libc (instantiate $Memory))
    (core func $keep (canon lower (func $keep) async (memory (core memory $libc "memory"))))
    (type $ticket (resource (rep i32)))
    (core func $new (canon resource.new $ticket))
    (core module $M
      (import "" "keep" (func $keep (param i32) (result i32)))
      (import "" "new" (func $new (param i32) (result i32)))
      ;; Returns a new handle, so each call gives one more than the last.
      (func $run (export "run") (param $count i32) (result i32) (call $new (call $keep (local.get $count)))))
    (core instance $m (instantiate $M (with "" (instance (export "keep" (func $keep)) (export "new" (func $new))))))
    (func (export "run") async (param "count" u32) (result u32) (canon lift (core func $m "run"))))

  (instance $inner (instantiate $Inner))
  (instance $outer (instantiate $Outer (with "keep" (func $inner "keep"))))
  (export "run" (func $outer "run")))
