;; Values that must not be lifted.

(component definition $Source
  (core module $M
    (memory (export "memory") 2)
    ;; Every item of the list at 0 is that list again.
    (func (export "overlap") (result i32) (local $at i32)
      (loop $next
        (i64.store (local.get $at) (i64.const 0x2000_0000_0000))
        (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 0x10000))))
      (i32.const 0))
    (func (export "units") (param i32) (result i32)
      (i32.store (i32.const 16) (local.get 0))
      (i64.store (i32.const 0) (i64.const 0x2_0000_0010))
      (i32.const 0)))
  (core instance $m (instantiate $M))
  (alias core export $m "memory" (core memory $memory))
  (func (export "overlap") (result (list (list (list (list u64))))) (canon lift (core func $m "overlap") (memory $memory)))
  (func (export "utf16") (param "units" u32) (result string)
    (canon lift (core func $m "units") string-encoding=utf16 (memory $memory))))

(component instance $source $Source)
(assert_trap (invoke "overlap") "more than the limit of 512 MiB")
(component instance $source $Source)
(assert_return (invoke "utf16" (u32.const 0xdd80d83e)) (str.const "🦀"))
(assert_trap (invoke "utf16" (u32.const 0xd83e0041)) "a surrogate has no partner")
(component instance $source $Source)
(assert_trap (invoke "utf16" (u32.const 0x0041d83e)) "a surrogate has no partner")
(component instance $source $Source)
(assert_trap (invoke "utf16" (u32.const 0xd83edd80)) "a surrogate has no partner")
