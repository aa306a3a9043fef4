;; Atomic instructions, on the one thread that an instance has.
(module
  (memory $near 1 2 shared)
  (memory $far i64 1 1 shared)
  (memory $private 1)

  (func (export "set") (param i64) (i64.atomic.store (i32.const 8) (local.get 0)))
  (func (export "get") (result i64) (i64.atomic.load (i32.const 8)))
  (func (export "add8") (param i32) (result i32) (i32.atomic.rmw8.add_u (i32.const 9) (local.get 0)))
  (func (export "sub32") (param i64) (result i64) (i64.atomic.rmw32.sub_u (i32.const 8) (local.get 0)))
  (func (export "and16") (param i32) (result i32) (i32.atomic.rmw16.and_u (i32.const 10) (local.get 0)))
  (func (export "or") (param i32) (result i32) (i32.atomic.rmw.or (i32.const 12) (local.get 0)))
  (func (export "xor") (param i64) (result i64) (atomic.fence) (i64.atomic.rmw.xor (i32.const 8) (local.get 0)))
  (func (export "xchg16") (param i64) (result i64) (i64.atomic.rmw16.xchg_u (i32.const 8) (local.get 0)))
  (func (export "cmpxchg8") (param i32 i32) (result i32)
    (i32.atomic.rmw8.cmpxchg_u (i32.const 8) (local.get 0) (local.get 1)))
  (func (export "cmpxchg32") (param i64 i64) (result i64)
    (i64.atomic.rmw32.cmpxchg_u (i32.const 8) (local.get 0) (local.get 1)))

  (func (export "load at 3 past") (param i32) (result i32) (i32.atomic.load offset=3 (local.get 0)))
  (func (export "add far") (param i64) (result i64) (i64.atomic.rmw.add $far (local.get 0) (i64.const 7)))
  (func (export "cmpxchg very far") (param i64) (result i64)
    (i64.atomic.rmw16.cmpxchg_u $far offset=0x100000002 (local.get 0) (local.get 0) (local.get 0)))

  (func (export "notify") (param i32) (result i32) (memory.atomic.notify (local.get 0) (i32.const 1)))
  (func (export "wait32") (param i32 i64) (result i32) (memory.atomic.wait32 (i32.const 8) (local.get 0) (local.get 1)))
  (func (export "wait64") (param i64 i64) (result i32) (memory.atomic.wait64 (i32.const 8) (local.get 0) (local.get 1)))
  (func (export "wait in private") (result i32)
    (memory.atomic.wait32 $private (i32.const 0) (i32.const 1) (i64.const 0)))
  (func (export "grow") (result i32) (memory.grow (i32.const 1))))

;; Each gives the old value, and changes only its own bytes.
(invoke "set" (i64.const 0x112233445566f788))
(assert_return (invoke "add8" (i32.const 0x110)) (i32.const 0xf7))
(assert_return (invoke "sub32" (i64.const 0x55660789)) (i64.const 0x55660788))
(assert_return (invoke "and16" (i32.const 0x0ff0)) (i32.const 0xffff))
(assert_return (invoke "or" (i32.const 0x80000001)) (i32.const 0x11223344))
(assert_return (invoke "xor" (i64.const 0xff)) (i64.const 0x912233450ff0ffff))
(assert_return (invoke "xchg16" (i64.const -2)) (i64.const 0xff00))
(assert_return (invoke "get") (i64.const 0x912233450ff0fffe))

;; The expected value is cut to the width in memory.
(assert_return (invoke "cmpxchg8" (i32.const 0xfd) (i32.const 1)) (i32.const 0xfe))
(assert_return (invoke "cmpxchg8" (i32.const -2) (i32.const 0x103)) (i32.const 0xfe))
(assert_return (invoke "cmpxchg32" (i64.const 0x700000000ff0ff03) (i64.const -1)) (i64.const 0x0ff0ff03))
(assert_return (invoke "get") (i64.const 0x91223345ffffffff))

;; The offset counts towards alignment.
(assert_return (invoke "load at 3 past" (i32.const 9)) (i32.const 0x91223345))
(assert_trap (invoke "load at 3 past" (i32.const 8)) "unaligned atomic")
(assert_trap (invoke "load at 3 past" (i32.const -3)) "out of bounds memory access")
(assert_return (invoke "add far" (i64.const 65528)) (i64.const 0))
(assert_return (invoke "add far" (i64.const 65528)) (i64.const 7))
(assert_trap (invoke "add far" (i64.const 4)) "unaligned atomic")
(assert_trap (invoke "add far" (i64.const 0x100000000)) "out of bounds memory access")
(assert_trap (invoke "cmpxchg very far" (i64.const 0)) "out of bounds memory access")

(assert_return (invoke "notify" (i32.const 8)) (i32.const 0))
(assert_trap (invoke "notify" (i32.const 2)) "unaligned atomic")
(assert_trap (invoke "notify" (i32.const 65536)) "out of bounds memory access")
(assert_return (invoke "grow") (i32.const 1))
(assert_return (invoke "notify" (i32.const 65536)) (i32.const 0))

;; 1 is for another value, and 2 for a timeout.
(assert_return (invoke "wait32" (i32.const 0) (i64.const -1)) (i32.const 1))
(assert_return (invoke "wait64" (i64.const 0xffffffff) (i64.const -1)) (i32.const 1))
(assert_return (invoke "wait32" (i32.const -1) (i64.const 0)) (i32.const 2))
(assert_return (invoke "wait64" (i64.const 0x91223345ffffffff) (i64.const 1000)) (i32.const 2))
(assert_trap (invoke "wait32" (i32.const -1) (i64.const -1)) "deadlock: a wait that no other thread can end")
(assert_trap (invoke "wait in private") "expected shared memory")

(assert_invalid (module (memory 1 shared)) "shared memory must have maximum")
(assert_invalid (module (memory 1) (func (drop (i32.atomic.load align=2 (i32.const 0))))) "atomic alignment must be natural")
(assert_invalid (module (func (drop (i32.atomic.load (i32.const 0))))) "unknown memory")
(assert_invalid (module (memory 1) (func (drop (i64.atomic.rmw.cmpxchg (i32.const 0) (i64.const 0))))) "type mismatch")
(assert_malformed (module binary "\00asm\01\00\00\00" "\04\05\01\70\03\01\01") "malformed limits flags")

(module $exporter (memory (export "shared") 1 1 shared) (memory (export "private") 1 1))
(register "exporter" $exporter)
(module (import "exporter" "shared" (memory 1 1 shared)))
(assert_unlinkable (module (import "exporter" "shared" (memory 1 1))) "incompatible import type")
(assert_unlinkable (module (import "exporter" "private" (memory 1 1 shared))) "incompatible import type")
