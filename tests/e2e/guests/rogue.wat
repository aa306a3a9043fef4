;; Reaches the plug-in in rogue.c, which stands for a worker that has gone wrong.
(module
  (func (export "open_file") (import "rogue" "open_file") (result i32))
  (func (export "open_socket") (import "rogue" "open_socket") (result i32))
  (func $send_noise (import "rogue" "send_noise") (param i32))
  (func $send_message (import "rogue" "send_message") (param i32 i32))
  (func $hang (import "rogue" "hang"))
  (func $nap (import "rogue" "nap"))
  (func $crash (import "rogue" "crash"))
  (func (export "send_noise") (param i32) (call $send_noise (local.get 0)))
  (func (export "send_message") (param i32 i32) (call $send_message (local.get 0) (local.get 1)))
  (func (export "hang") (call $hang))
  (func (export "naps") (param $count i32)
    (loop $again
      (call $nap)
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))
  (func (export "crash") (call $crash)))
