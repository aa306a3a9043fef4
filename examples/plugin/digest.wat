;; A guest of the plug-in in sha256.c.
(module
  (type $bytes (array (mut i8)))
  (import "sha256" "of_array" (func $sha256 (param (ref $bytes)) (result (ref $bytes))))

  (func $digit (param $value i32) (result i32)
    (i32.add (local.get $value)
             (select (i32.const 48) (i32.const 87) (i32.lt_u (local.get $value) (i32.const 10)))))

  ;; The SHA-256 of some bytes, in hexadecimal.
  (func (export "digest") (param $data (ref $bytes)) (result (ref $bytes))
    (local $digest (ref $bytes)) (local $text (ref $bytes)) (local $i i32) (local $byte i32)
    (local.set $digest (call $sha256 (local.get $data)))
    (local.set $text (array.new_default $bytes (i32.const 64)))
    (loop $next
      (local.set $byte (array.get_u $bytes (local.get $digest) (i32.shr_u (local.get $i) (i32.const 1))))
      (array.set $bytes (local.get $text) (local.get $i)
        (call $digit (i32.shr_u (local.get $byte) (i32.const 4))))
      (array.set $bytes (local.get $text) (i32.add (local.get $i) (i32.const 1))
        (call $digit (i32.and (local.get $byte) (i32.const 15))))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 2))) (i32.const 64))))
    (local.get $text)))
