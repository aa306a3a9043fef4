(module
  (memory 1)
  (data (i32.const 0) "0123456789abcdefghijklmnopqrstuvwxyz")

  ;;! test profile=100 disable=unroll
  (func (export "an unpredictable branch in a loop becomes a select") (param $x i32) (result i32)
    (local $i i32) (local $sum i32)
    (loop $again
      (if (i32.and (local.get $i) (i32.const 1)) (then (local.set $sum (i32.add (local.get $sum) (local.get $i)))))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))
    (local.get $sum))

  ;;! test
  (func (export "both arms are computed") (param $a i32) (param $b i32) (result i32)
    (if (result i32) (i32.lt_s (local.get $a) (local.get $b))
      (then (i32.add (local.get $a) (i32.const 1)))
      (else (i32.sub (local.get $b) (local.get $a)))))

  ;;! test
  (func (export "a swap takes two selects") (param $a i32) (param $b i32) (result i32)
    (if (i32.gt_u (local.get $a) (local.get $b))
      (then (local.get $a) (local.get $b) (local.set $a) (local.set $b)))
    (i32.sub (i32.shl (local.get $a) (i32.const 4)) (local.get $b)))

  ;;! test
  (func (export "a select of floats") (param $a i32) (param $b i32) (result i32)
    (local $ratio f64)
    (local.set $ratio (f64.div (f64.convert_i32_s (local.get $a)) (f64.convert_i32_s (local.get $b))))
    (if (f64.lt (local.get $ratio) (f64.const 1)) (then (local.set $ratio (f64.neg (local.get $ratio)))))
    (i32.trunc_sat_f64_s (f64.mul (local.get $ratio) (f64.const 100))))

  ;;! test unchanged
  (func (export "a division keeps its branch") (param $a i32) (param $b i32) (result i32)
    (if (result i32) (i32.gt_s (local.get $b) (local.get $a))
      (then (i32.div_u (local.get $a) (local.get $b)))
      (else (local.get $b))))

  ;;! test unchanged
  (func (export "a load keeps its branch") (param $a i32) (param $b i32) (result i32)
    (if (result i32) (i32.lt_u (local.get $a) (i32.const 40))
      (then (i32.load (local.get $a)))
      (else (local.get $b))))

  ;;! test unchanged
  (func (export "a predictable branch stays") (param $a i32) (param $b i32) (result i32)
    (if (result i32) (i32.lt_s (local.get $a) (i32.const 0))
      (then (i32.add (local.get $a) (i32.const 1)))
      (else (local.get $b))))
)
