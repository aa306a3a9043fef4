;; Calls that wait, compute or hold memory, for the scheduler's tests.
(module
  (type $box (struct (field i32)))
  (type $bytes (array (mut i8)))
  (type $node (struct (field (ref null $node)) (field (ref $bytes))))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (memory (export "memory") 2)

  ;; Returns its argument, which only an object that its frame refers to has held while it waited for stdin.
  (func (export "wait") (param $number i32) (result i32) (local $box (ref $box))
    (local.set $box (struct.new $box (local.get $number)))
    (i32.store (i32.const 0) (i32.const 70000))
    (i32.store (i32.const 4) (i32.const 100))
    (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
    (struct.get $box 0 (local.get $box)))

  (func $cpu_ms (result i32)
    (drop (call $clock_time_get (i32.const 2) (i64.const 1) (i32.const 16)))
    (i32.wrap_i64 (i64.div_u (i64.load (i32.const 16)) (i64.const 1000000))))

  ;; Until the call has used this much CPU time.
  (func $compute (export "compute") (param $ms i32) (local $turns i32)
    (loop $more
      (local.set $turns (i32.const 100000))
      (loop $inner (br_if $inner (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
      (br_if $more (i32.lt_u (call $cpu_ms) (local.get $ms)))))

  (func $sleep_and_compute (export "sleep_and_compute") (param $sleep_ms i32) (param $ms i32)
    (i32.store (i32.const 48) (i32.const 1))
    (i64.store (i32.const 56) (i64.mul (i64.extend_i32_u (local.get $sleep_ms)) (i64.const 1000000)))
    (drop (call $poll_oneoff (i32.const 32) (i32.const 96) (i32.const 1) (i32.const 8)))
    (call $compute (local.get $ms)))

  (func (export "alternate")
    (loop $more
      (call $sleep_and_compute (i32.const 1) (i32.add (call $cpu_ms) (i32.const 3)))
      (br $more)))

  ;; Each holds this many MiB while it computes.
  (func (export "hold_objects") (param $mib i32) (param $ms i32) (result i32) (local $list (ref null $node))
    (local.set $mib (i32.shl (local.get $mib) (i32.const 10)))
    (loop $more
      (local.set $list (struct.new $node (local.get $list) (array.new_default $bytes (i32.const 1000))))
      (br_if $more (local.tee $mib (i32.sub (local.get $mib) (i32.const 1)))))
    (call $compute (local.get $ms))
    (array.len (struct.get $node 1 (local.get $list))))

  (func (export "hold_array") (param $mib i32) (param $ms i32) (result i32) (local $array (ref $bytes))
    (local.set $array (array.new_default $bytes (i32.shl (local.get $mib) (i32.const 20))))
    (call $compute (local.get $ms))
    (array.get_u $bytes (local.get $array) (local.get $ms)))

  (func (export "hold_pages") (param $mib i32) (param $ms i32) (result i32)
    (drop (memory.grow (i32.shl (local.get $mib) (i32.const 4))))
    (memory.fill (i32.const 131072) (i32.const 1) (i32.shl (local.get $mib) (i32.const 20)))
    (call $compute (local.get $ms))
    (memory.size)))
