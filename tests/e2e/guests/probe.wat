;; A guest that behaves well or badly on request.
(module
  (type $bytes (array (mut i8)))
  (type $node (struct (field $next (mut (ref null $node))) (field $data (ref null $bytes))))
  (type $nodes (array (mut (ref null $node))))

  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (import "tenure" "gc" (func $gc))

  ;; The first page holds WASI's arguments, and the second is a buffer.
  (memory (export "memory") 2)
  (data (i32.const 200) "hello\n" "beware\n")
  (tag $oops (param i32))
  (global $count (mut i32) (i32.const 0))
  (global $kept (mut (ref null $node)) (ref.null $node))

  (func $write (param $fd i32) (param $at i32) (param $size i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $size))
    (drop (call $fd_write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func $read (result i32)
    (i32.store (i32.const 0) (i32.const 65536))
    (i32.store (i32.const 4) (i32.const 65536))
    (if (result i32) (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8))
      (then (i32.const 0))
      (else (i32.load (i32.const 8)))))

  (func (export "_start") (call $write (i32.const 1) (i32.const 200) (i32.const 6)))
  (func $warn (export "warn") (call $write (i32.const 2) (i32.const 206) (i32.const 7)))
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))

  (func $next (export "next") (result i32)
    (global.set $count (i32.add (global.get $count) (i32.const 1)))
    (global.get $count))

  (func (export "echo") (local $size i32)
    (loop $more
      (call $write (i32.const 1) (i32.const 65536) (local.tee $size (call $read)))
      (br_if $more (local.get $size))))

  (func (export "environment")
    (drop (call $environ_sizes_get (i32.const 16) (i32.const 20)))
    (drop (call $environ_get (i32.const 1024) (i32.const 65536)))
    (call $write (i32.const 1) (i32.const 65536) (i32.load (i32.const 20))))

  ;; Counts as `next` does, once it has woken.
  (func (export "sleep") (param $ms i32) (result i32)
    (i32.store (i32.const 48) (i32.const 1))
    (i64.store (i32.const 56) (i64.mul (i64.extend_i32_u (local.get $ms)) (i64.const 1000000)))
    (drop (call $poll_oneoff (i32.const 32) (i32.const 96) (i32.const 1) (i32.const 8)))
    (call $next))

  ;; Holds on to this many more KiB.
  (func $keep (export "keep") (param $kib i32)
    (loop $more
      (global.set $kept (struct.new $node (global.get $kept) (array.new_default $bytes (i32.const 1000))))
      (br_if $more (local.tee $kib (i32.sub (local.get $kib) (i32.const 1))))))

  ;; Stores young objects into an old array, which the post barrier must log.
  (func (export "churn") (param $turns i32) (local $old (ref $nodes))
    (local.set $old (array.new_default $nodes (i32.const 200000)))
    (call $gc)
    (loop $more
      (array.set $nodes (local.get $old) (i32.rem_u (local.get $turns) (i32.const 200000))
        (struct.new $node (ref.null $node) (array.new_default $bytes (i32.const 40))))
      (br_if $more (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))))))

  (func (export "flood") (loop $more (call $write (i32.const 1) (i32.const 65536) (i32.const 65536)) (br $more)))
  (func (export "spin") (loop $again (br $again)))
  (func (export "hog") (call $keep (i32.const 0)))
  (func $recurse (export "recurse") (call $recurse) (call $recurse))
  (func $crash unreachable)
  (func $trap (export "trap") (call $warn) (call $crash))
  (func (export "throw") (throw $oops (call $next)))
  (func (export "exit") (param i32) (call $proc_exit (local.get 0))))
