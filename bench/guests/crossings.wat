;; Each export does one thing that crosses a boundary. Those that take a count repeat it that often.
(module
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $leaf (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $full (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))

  (type $bytes (array (mut i8)))
  (memory (export "memory") 2)
  (tag $thrown (param i32))

  (func (export "nothing"))

  (func (export "leaf_calls") (param $count i32)
    (loop $again
      (drop (call $leaf (i32.const 0) (i32.const 4)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func (export "full_calls") (param $count i32)
    (loop $again
      (drop (call $full (i32.const 0) (i32.const 4)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func $throw_from (param $depth i32) (result i32)
    (if (i32.eqz (local.get $depth))
      (then (throw $thrown (i32.const 1))))
    (i32.add (call $throw_from (i32.sub (local.get $depth) (i32.const 1))) (i32.const 1)))

  (func (export "throws") (param $count i32)
    (loop $again
      (drop
        (block $caught (result i32)
          (try_table (result i32) (catch $thrown $caught)
            (call $throw_from (i32.const 9)))))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  ;; Changes each of that many bytes, from the third page on.
  (func (export "scribble") (param $size i32)
    (if (i32.lt_u (i32.shl (memory.size) (i32.const 16)) (i32.add (local.get $size) (i32.const 0x20000)))
      (then (drop (memory.grow (i32.add (i32.shr_u (local.get $size) (i32.const 16)) (i32.const 1))))))
    (memory.fill (i32.const 0x20000) (i32.add (i32.load8_u (i32.const 0x20000)) (i32.const 1)) (local.get $size)))

  (func (export "echo") (param (ref $bytes)) (result (ref $bytes))
    (local.get 0))

  ;; Copies stdin to stdout through the second page. Address 0 holds the one I/O vector.
  (func (export "cat")
    (i32.store (i32.const 0) (i32.const 0x10000))
    (loop $again
      (i32.store (i32.const 4) (i32.const 0x10000))
      (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
      (if (i32.load (i32.const 4))
        (then
          (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
          (br $again))))))
