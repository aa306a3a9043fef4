;; Synchronous functions and resources of the host. See world.c.

(component definition $Client
  (import "test:host/tokens@1.0.7" (instance $tokens
    (export "token" (type $token (sub resource)))
    (export "[constructor]token" (func (param "number" u32) (result (own $token))))
    (export "[method]token.number" (func (param "self" (borrow $token)) (result u32)))
    (export "dropped" (func (result u32)))))
  (alias export $tokens "token" (type $token))
  (import "words" (implements "test:host/text@0.3.0") (instance $text
    (export "coin" (type $coin (eq $token)))
    (type $h (record (field "head" string) (field "tail" string)))
    (export "halves" (type $halves (eq $h)))
    (type $p (variant (case "other") (case "no-comma" u32)))
    (export "problem" (type $problem (eq $p)))
    (export "split" (func (param "text" string) (result (result $halves (error $problem)))))
    (export "refuse" (func (param "what" string)))
    (export "spend" (func (param "it" (own $coin)) (result u32)))))
  (alias export $text "halves" (type $halves))
  (alias export $text "problem" (type $problem))

  (core module $Libc
    (memory (export "memory") 1)
    (global $next (mut i32) (i32.const 1024))
    (func (export "realloc") (param $old i32) (param $size i32) (param i32) (param $wanted i32) (result i32)
      (memory.copy (global.get $next) (local.get $old) (local.get $size))
      (global.get $next)
      (global.set $next (i32.and (i32.add (global.get $next) (i32.add (local.get $wanted) (i32.const 8))) (i32.const -8)))))
  (core instance $libc (instantiate $Libc))
  (alias core export $libc "memory" (core memory $memory))
  (alias core export $libc "realloc" (core func $realloc))
  (core module $Main
    (import "" "new" (func $new (param i32) (result i32)))
    (import "" "number" (func $number (param i32) (result i32)))
    (import "" "drop" (func $drop (param i32)))
    (import "" "spend" (func $spend (param i32) (result i32)))
    (import "" "split" (func $split (param i32 i32 i32)))
    (import "" "refuse" (func $refuse (param i32 i32)))
    (global $first (mut i32) (i32.const 0))
    (func $start (global.set $first (call $new (i32.const 70))))
    (start $start)
    (func (export "first") (result i32) (call $number (global.get $first)))
    (func (export "drop-first") (call $drop (global.get $first)))
    (func (export "spend-first") (result i32) (call $spend (global.get $first)))
    (func (export "split") (param i32 i32) (result i32)
      (call $split (local.get 0) (local.get 1) (i32.const 16))
      (i32.const 16))
    (func (export "refuse") (param i32 i32) (call $refuse (local.get 0) (local.get 1))))
  (core func $new (canon lower (func $tokens "[constructor]token")))
  (core func $number (canon lower (func $tokens "[method]token.number")))
  (core func $drop (canon resource.drop $token))
  (core func $spend (canon lower (func $text "spend")))
  (core func $split (canon lower (func $text "split") string-encoding=utf16 (memory $memory) (realloc $realloc)))
  (core func $refuse (canon lower (func $text "refuse") string-encoding=latin1+utf16 (memory $memory)))
  (core instance $main (instantiate $Main (with "" (instance
    (export "new" (func $new)) (export "number" (func $number)) (export "drop" (func $drop))
    (export "spend" (func $spend)) (export "split" (func $split)) (export "refuse" (func $refuse))))))
  (func (export "first") (result u32) (canon lift (core func $main "first")))
  (func (export "drop-first") (canon lift (core func $main "drop-first")))
  (func (export "spend-first") (result u32) (canon lift (core func $main "spend-first")))
  (func (export "split") (param "text" string) (result (result $halves (error $problem)))
    (canon lift (core func $main "split") string-encoding=utf16 (memory $memory) (realloc $realloc)))
  (func (export "refuse") (param "what" string)
    (canon lift (core func $main "refuse") string-encoding=latin1+utf16 (memory $memory) (realloc $realloc)))
  (export "dropped" (func $tokens "dropped")))

(component instance $client $Client)
(assert_return (invoke "first") (u32.const 70))
(assert_return (invoke "dropped") (u32.const 0))
(assert_return (invoke "drop-first"))
(assert_return (invoke "dropped") (u32.const 70))
(assert_trap (invoke "first") "unknown handle index 1")
(assert_trap (invoke "dropped") "an earlier call has failed")

;; What the host takes over is not dropped.
(component instance $client $Client)
(assert_return (invoke "spend-first") (u32.const 70))
(assert_return (invoke "dropped") (u32.const 0))
(assert_trap (invoke "drop-first") "unknown handle index 1")

;; The host sees UTF-8, whatever the guest has.
(component instance $client $Client)
(assert_return (invoke "split" (str.const "é€,🦀,"))
  (result.ok (record.const (field "head" str.const "é€") (field "tail" str.const "🦀,"))))
(assert_return (invoke "split" (str.const "é€")) (result.err (variant.const "no-comma" (u32.const 5))))
(assert_trap (invoke "refuse" (str.const "café")) "the host refuses café")

;; All that is wrong is listed.
(assert_unlinkable
  (component
    (import "test:host/tokens@2.0.0" (instance (export "dropped" (func (result u32))) (export "b" (func))))
    (import "test:host/text@0.3.9" (instance (export "join" (func)) (export "refuse" (func (param "what" u8)))))
    (import "plain" (func))
    (import "r" (type (sub resource))))
  "unknown import: \"test:host/tokens@2.0.0\"; unknown import: \"test:host/text@0.3.9\" \"join\"; incompatible import type: \"test:host/text@0.3.9\" \"refuse\" (in the parameter \"what\": expected u8, but found string); unknown import: \"plain\"; unknown import: \"r\"")
(assert_unlinkable
  (component (import "test:host/pumps@0.1.0-draft" (instance (export "sleep-until" (func (param "time" u32) (result u32))))))
  "expected a function that is not async")
(assert_unlinkable
  (component (import "test:host/text@0.3.1" (instance (export "halves" (type (sub resource))))))
  "expected resource, but found record")
(assert_unlinkable
  (component (import "test:host/tokens@1.2.0" (instance (export "ticket" (type (sub resource))))))
  "unknown import: \"test:host/tokens@1.2.0\" \"ticket\"")

;; Two versions of one interface have one resource, and an interface of types alone needs no host.
(component
  (import "test:host/tokens@1.0.0" (instance $old (export "token" (type (sub resource)))))
  (alias export $old "token" (type $token))
  (import "test:host/tokens@1.9.0" (instance (export "token" (type (eq $token)))))
  (import "acme:shop/types" (instance (type $e (enum "a")) (export "e" (type (eq $e))) (export "t" (type (eq $token))))))

;; The host's resources cannot be declared equal to the component's, whose representations it chooses itself.
(assert_invalid
  (component
    (type $mine (resource (rep i32)))
    (import "test:host/tokens@1.0.0" (instance (export "token" (type (eq $mine))))))
  "refers to a resource that is made within the component")
(assert_invalid
  (component
    (component $Mint (type $mine (resource (rep i32))) (export "mine" (type $mine)))
    (instance $mint (instantiate $Mint))
    (alias export $mint "mine" (type $mine))
    (import "test:host/tokens@1.0.0" (instance (export "token" (type (eq $mine))))))
  "refers to a resource that is made within the component")
(assert_invalid
  (component
    (type $mine (resource (rep i32)))
    (export $hidden "hidden" (type $mine) (type (sub resource)))
    (import "test:host/tokens@1.0.0" (instance (export "token" (type (eq $hidden))))))
  "refers to a resource that is made within the component")
