

(component definition $Client binary "\00asm\0d\00\01\00\07l\01B\09\04\00\05token\03\01\01i\00\01@\01\06numbery\00\01\04\00\12[constructor]token\01\02\01h\00\01@\01\04self\03\00y\04\00\14[method]token.number\01\04\01@\00\00y\04\00\07dropped\01\05\0a\1b\01\00\16test:host/tokens@1.0.7\05\00\06\0a\01\03\00\00\05token\07\98\01\01B\0e\02\03\02\01\01\04\00\04coin\03\00\00\01r\02\04heads\04tails\04\00\06halves\03\00\02\01q\02\05other\00\00\08no-comma\01y\00\04\00\07problem\03\00\04\01j\01\03\01\05\01@\01\04texts\00\06\04\00\05split\01\07\01@\01\04whats\01\00\04\00\06refuse\01\08\01i\01\01@\01\02it\09\00y\04\00\05spend\01\0a\0a!\01\02\05words\01\00\14test:host/text@0.3.0\05\02\06\16\02\03\00\01\06halves\03\00\01\07problem\01\89\01\00asm\01\00\00\00\01\09\01`\04\7f\7f\7f\7f\01\7f\03\02\01\00\05\03\01\00\01\06\07\01\7f\01A\80\08\0b\07\14\02\06memory\02\00\07realloc\00\00\0a\1d\01\1b\00#\00 \00 \01\fc\0a\00\00#\00#\00 \03A\08jjAxq$\00\0b\00-\04name\00\05\04Libc\02\16\01\00\03\00\03old\01\04size\03\06wanted\07\07\01\00\04next\02\04\01\00\00\00\06\18\02\00\02\01\00\06memory\00\00\01\00\07realloc\01\b2\02\00asm\01\00\00\00\01\22\07`\01\7f\01\7f`\01\7f\00`\03\7f\7f\7f\00`\02\7f\7f\00`\00\00`\00\01\7f`\02\7f\7f\01\7f\026\06\00\03new\00\00\00\06number\00\00\00\04drop\00\01\00\05spend\00\00\00\05split\00\02\00\06refuse\00\03\03\07\06\04\05\04\05\06\03\06\06\01\7f\01A\00\0b\075\05\05first\00\07\0adrop-first\00\08\0bspend-first\00\09\05split\00\0a\06refuse\00\0b\08\01\06\0a6\06\09\00A\c6\00\10\00$\00\0b\06\00#\00\10\01\0b\06\00#\00\10\02\0b\06\00#\00\10\03\0b\0c\00 \00 \01A\10\10\04A\10\0b\08\00 \00 \01\10\05\0b\00I\04name\00\05\04Main\011\07\00\03new\01\06number\02\04drop\03\05spend\04\05split\05\06refuse\06\05start\07\08\01\00\05first\06\17\01\01\00\00\12[constructor]token\08\05\01\01\00\00\00\06\19\01\01\00\00\14[method]token.number\08\07\02\01\00\01\00\03\01\06\0a\01\01\00\01\05spend\08\05\01\01\00\02\00\06\0a\01\01\00\01\05split\08\0a\01\01\00\03\03\01\03\00\04\00\06\0b\01\01\00\01\06refuse\08\08\01\01\00\04\02\02\03\00\028\02\01\06\03new\00\01\06number\00\02\04drop\00\03\05spend\00\04\05split\00\05\06refuse\00\06\00\01\01\00\12\01\07\05\01@\00\00y\06\0b\01\00\00\01\02\05first\08\06\01\00\00\07\00\05\07\05\01@\00\01\00\06\10\01\00\00\01\02\0adrop-first\08\06\01\00\00\08\00\06\07\05\01@\00\00y\06\11\01\00\00\01\02\0bspend-first\08\06\01\00\00\09\00\07\07\10\02j\01\03\01\04@\01\04texts\00\08\06\0b\01\00\00\01\02\05split\08\0b\01\00\00\0a\03\01\03\00\04\00\09\07\0b\01@\01\04whats\01\00\06\0c\01\00\00\01\02\06refuse\08\0b\01\00\00\0b\03\02\03\00\04\00\0a\06\0c\01\01\00\00\07dropped\0bK\06\00\07dropped\01\0a\00\00\05first\01\05\00\00\0adrop-first\01\06\00\00\0bspend-first\01\07\00\00\05split\01\08\00\00\06refuse\01\09\00\00\ac\01\0ecomponent-name\00\07\06Client\015\00\00\07\00\07realloc\01\03new\02\06number\03\04drop\04\05spend\05\05split\06\06refuse\01\0b\00\02\01\00\06memory\01\0f\00\11\02\00\04Libc\01\04Main\01\0f\00\12\02\00\04libc\02\04main\01\1a\03\03\01\05token\03\06halves\04\07problem\01\10\05\02\00\06tokens\01\04text")































































(component instance $client $Client)
(assert_return (invoke "first") (u32.const 70))
(assert_return (invoke "dropped") (u32.const 0))
(assert_return (invoke "drop-first"))
(assert_return (invoke "dropped") (u32.const 70))
(assert_trap (invoke "first") "unknown handle index 1")
(assert_trap (invoke "dropped") "an earlier call has failed")


(component instance $client $Client)
(assert_return (invoke "spend-first") (u32.const 70))
(assert_return (invoke "dropped") (u32.const 0))
(assert_trap (invoke "drop-first") "unknown handle index 1")


(component instance $client $Client)
(assert_return (invoke "split" (str.const "é€,🦀,"))
  (result.ok (record.const (field "head" str.const "é€") (field "tail" str.const "🦀,"))))
(assert_return (invoke "split" (str.const "é€")) (result.err (variant.const "no-comma" (u32.const 5))))
(assert_trap (invoke "refuse" (str.const "café")) "the host refuses café")


(assert_unlinkable
  (component binary "\00asm\0d\00\01\00\07\1f\01B\04\01@\00\00y\04\00\07dropped\01\00\01@\00\01\00\04\00\01b\01\01\0a\1b\01\00\16test:host/tokens@2.0.0\05\00\07'\01B\04\01@\00\01\00\04\00\04join\01\00\01@\01\04what}\01\00\04\00\06refuse\01\01\0a\19\01\00\14test:host/text@0.3.9\05\01\07\05\01@\00\01\00\0a\0f\02\00\05plain\01\02\00\01r\03\01")




  "unknown import: \"test:host/tokens@2.0.0\"; unknown import: \"test:host/text@0.3.9\" \"join\"; incompatible import type: \"test:host/text@0.3.9\" \"refuse\" (in the parameter \"what\": expected u8, but found string); unknown import: \"plain\"; unknown import: \"r\"")
(assert_unlinkable
  (component binary "\00asm\0d\00\01\00\07\1e\01B\02\01@\01\04timey\00y\04\00\0bsleep-until\01\00\0a \01\00\1btest:host/pumps@0.1.0-draft\05\00")
  "expected a function that is not async")
(assert_unlinkable
  (component binary "\00asm\0d\00\01\00\07\0e\01B\01\04\00\06halves\03\01\0a\19\01\00\14test:host/text@0.3.1\05\00")
  "expected resource, but found record")
(assert_unlinkable
  (component binary "\00asm\0d\00\01\00\07\0e\01B\01\04\00\06ticket\03\01\0a\1b\01\00\16test:host/tokens@1.2.0\05\00")
  "unknown import: \"test:host/tokens@1.2.0\" \"ticket\"")


(component binary "\00asm\0d\00\01\00\07\0d\01B\01\04\00\05token\03\01\0a\1b\01\00\16test:host/tokens@1.0.0\05\00\06\0a\01\03\00\00\05token\07\13\01B\02\02\03\02\01\01\04\00\05token\03\00\00\0a\1b\01\00\16test:host/tokens@1.9.0\05\02\07\1b\01B\04\01m\01\01a\04\00\01e\03\00\00\02\03\02\01\01\04\00\01t\03\00\02\0a\14\01\00\0facme:shop/types\05\03\00#\0ecomponent-name\01\09\03\01\01\05token\01\07\05\01\00\03old")






(assert_invalid
  (component binary "\00asm\0d\00\01\00\07\16\02?\7f\00B\02\02\03\02\01\00\04\00\05token\03\00\00\0a\1b\01\00\16test:host/tokens@1.0.0\05\01\00\19\0ecomponent-name\01\08\03\01\00\04mine")


  "refers to a resource that is made within the component")
(assert_invalid
  (component binary "\00asm\0d\00\01\00\04<\00asm\0d\00\01\00\07\04\01?\7f\00\0b\0a\01\00\04mine\03\00\00\00 \0ecomponent-name\00\05\04Mint\01\08\03\01\00\04mine\05\04\01\00\00\00\06\09\01\03\00\00\04mine\07\13\01B\02\02\03\02\01\00\04\00\05token\03\00\00\0a\1b\01\00\16test:host/tokens@1.0.0\05\01\00-\0ecomponent-name\01\08\03\01\00\04mine\01\08\04\01\00\04Mint\01\08\05\01\00\04mint")




  "refers to a resource that is made within the component")
(assert_invalid
  (component binary "\00asm\0d\00\01\00\07\04\01?\7f\00\0b\0e\01\00\06hidden\03\00\01\03\01\07\13\01B\02\02\03\02\01\01\04\00\05token\03\00\00\0a\1b\01\00\16test:host/tokens@1.0.0\05\02\00!\0ecomponent-name\01\10\03\02\00\04mine\01\06hidden")



  "refers to a resource that is made within the component")
