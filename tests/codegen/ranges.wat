(module
  (type $ints (array (mut i32)))
  (global $ints (mut (ref null $ints)) (array.new $ints (i32.const 2) (i32.const 100)))

  ;;! test profile=3
  (func (export "two tests of an index become one") (param $x i32) (result i32)
    (local $length i32)
    (local.set $length (array.len (global.get $ints)))
    (block $outside
      (br_if $outside (i32.lt_s (local.get $x) (i32.const 0)))
      (br_if $outside (i32.ge_s (local.get $x) (local.get $length)))
      (return (i32.const 1)))
    (unreachable))

  ;;! test
  (func (export "an exclusive limit") (param $a i32) (param $b i32) (result i32)
    (local.set $b (i32.and (local.get $b) (i32.const 0xffff)))
    (block $outside
      (br_if $outside (i32.lt_s (local.get $a) (i32.const 0)))
      (br_if $outside (i32.ge_s (local.get $a) (local.get $b)))
      (return (i32.add (local.get $a) (local.get $b))))
    (i32.const -1))

  ;;! test
  (func (export "an inclusive limit") (param $a i32) (param $b i32) (result i32)
    (local.set $b (i32.and (local.get $b) (i32.const 0xffff)))
    (block $outside
      (br_if $outside (i32.le_s (local.get $a) (i32.const -1)))
      (br_if $outside (i32.gt_s (local.get $a) (local.get $b)))
      (return (i32.add (local.get $a) (local.get $b))))
    (i32.const -1))

  ;;! test
  (func (export "the limit on the left") (param $a i32) (param $b i32) (result i32)
    (local.set $b (i32.and (local.get $b) (i32.const 0xffff)))
    (block $outside
      (br_if $outside (i32.lt_s (local.get $a) (i32.const 0)))
      (br_if $outside (i32.le_s (local.get $b) (local.get $a)))
      (return (i32.add (local.get $a) (local.get $b))))
    (i32.const -1))

  ;;! test unchanged
  (func (export "a limit that may be negative") (param $a i32) (param $b i32) (result i32)
    (block $outside
      (br_if $outside (i32.lt_s (local.get $a) (i32.const 0)))
      (br_if $outside (i32.ge_s (local.get $a) (local.get $b)))
      (return (i32.add (local.get $a) (local.get $b))))
    (i32.const -1))

  ;;! test unchanged
  (func (export "two lower limits") (param $a i32) (param $b i32) (result i32)
    (local.set $b (i32.and (local.get $b) (i32.const 0xffff)))
    (block $outside
      (br_if $outside (i32.lt_s (local.get $a) (i32.const 0)))
      (br_if $outside (i32.lt_s (local.get $a) (local.get $b)))
      (return (i32.add (local.get $a) (local.get $b))))
    (i32.const -1))
)
