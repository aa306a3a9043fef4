;; A web page by CGI: a header, an empty line and the body, on stdout.
;;
;;   vmctl serve examples/demo/page.wat
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))

  (memory (export "memory") 1)
  ;; The address and the length of the text.
  (data (i32.const 0) "\10\00\00\00" "\2b\00\00\00")
  (data (i32.const 16) "Content-Type: text/plain\n\nHello over HTTP!\n")

  (func (export "_start")
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
