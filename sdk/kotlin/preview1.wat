;; Kotlin's standard library imports WASI preview 1. This adapter sends those calls back to Preview1.kt. Unlike the
;; usual adapter it needs no memory of its own, which Kotlin's scoped allocator could not give it.
(module
  (import "__main_module__" "preview1_fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "__main_module__" "preview1_random_get" (func $random_get (param i32 i32) (result i32)))
  (import "__main_module__" "preview1_clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (func (export "fd_write") (param i32 i32 i32 i32) (result i32)
    (call $fd_write (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
  (func (export "random_get") (param i32 i32) (result i32)
    (call $random_get (local.get 0) (local.get 1)))
  (func (export "clock_time_get") (param i32 i64 i32) (result i32)
    (call $clock_time_get (local.get 0) (local.get 1) (local.get 2)))
  ;; A handler has no stdin, and its writes never ask to be tried again: EBADF and ENOTSUP.
  (func (export "fd_read") (param i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "poll_oneoff") (param i32 i32 i32 i32) (result i32) (i32.const 58)))
