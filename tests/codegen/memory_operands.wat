;; A load that becomes the memory operand of another instruction must still trap.
(module
  (type $ints (array (mut i32)))
  (memory 1)
  (data (i32.const 0) "0123456789abcdefghijklmnopqrstuvwxyz")

  ;;! test
  (func (export "a mask") (param $x i32) (result i32)
    (i32.and (i32.load (local.get $x)) (i32.const 255)))

  ;;! test
  (func (export "a difference") (param $a i32) (param $b i32) (result i32)
    (i32.sub (local.get $b) (i32.load (local.get $a))))

  ;;! test
  (func (export "a comparison") (param $a i32) (param $b i32) (result i32)
    (if (i32.lt_u (local.get $b) (i32.load (local.get $a))) (then (return (i32.div_u (local.get $a) (local.get $b)))))
    (local.get $b))

  ;;! test
  (func (export "a float") (param $a i32) (param $b i32) (result i32)
    (i32.reinterpret_f32 (f32.copysign (f32.reinterpret_i32 (local.get $b)) (f32.load (local.get $a)))))

  ;;! test
  (func (export "a vector") (param $a i32) (param $b i32) (result i32)
    (i32x4.extract_lane 3 (i32x4.lt_s (i32x4.splat (local.get $b)) (v128.load (local.get $a)))))

  ;;! test
  (func (export "the length of an array that may be null") (param $a i32) (param $b i32) (result i32)
    (local $array (ref null $ints))
    (if (i32.gt_s (local.get $a) (i32.const 0)) (then (local.set $array (array.new_default $ints (i32.const 70)))))
    (array.get $ints (local.get $array) (local.get $b)))
)
