

(component definition $Pair binary "\00asm\0d\00\01\00\04\94\05\00asm\0d\00\01\00\07\09\01m\03\01a\01b\01c\0b\07\01\00\01e\03\00\00\07\09\01n\03\01a\01b\01c\0b\07\01\00\01f\03\02\00\01\a8\01\00asm\01\00\00\00\01\19\05`\00\00`\01\7f\01\7f`\04\7f}~\7f\01|`\01\7f\00`\00\01\7f\03\06\05\01\02\00\03\04\0d\03\01\00\00\06\06\01\7f\01A\00\0b\07%\05\04same\00\00\03mix\00\01\05throw\00\02\04free\00\03\05freed\00\04\0a)\05\04\00 \00\0b\11\00 \00\b7 \01\bb\a0 \02\b9 \03\b7\a0\a0\0b\04\00\08\00\0b\06\00 \00$\00\0b\04\00#\00\0b\00\1c\04name\00\02\01M\07\08\01\00\05freed\0b\07\01\00\04oops\02\04\01\00\00\00\07\08\01@\01\01x\7f\00y\06\0a\01\00\00\01\00\04same\08\06\01\00\00\00\00\04\07\08\01@\01\01xy\00~\06\13\02\00\00\01\00\04same\00\00\01\00\04free\08\08\01\00\00\01\01\05\02\05\07\08\01@\01\01x{\00y\06\0a\01\00\00\01\00\04same\08\06\01\00\00\03\00\06\07\08\01@\01\01xt\00y\06\0a\01\00\00\01\00\04same\08\06\01\00\00\04\00\07\07\08\01@\01\01xy\00\01\06\0a\01\00\00\01\00\04same\08\06\01\00\00\05\00\08\07\08\01@\01\01x\03\00y\06\0a\01\00\00\01\00\04same\08\06\01\00\00\06\00\09\07\13\03o\02vxo\02|\0a@\02\01x\0b\01y}\00u\06\09\01\00\00\01\00\03mix\08\06\01\00\00\07\00\0c\07\05\01@\00\01\00\06\0b\01\00\00\01\00\05throw\08\06\01\00\00\08\00\0d\07\05\01@\00\00y\06\0b\01\00\00\01\00\05freed\08\06\01\00\00\09\00\0e\0bQ\09\00\04bool\01\00\00\00\02s8\01\01\00\00\03u16\01\02\00\00\04char\01\03\00\00\04enum\01\04\00\00\05flags\01\05\00\00\03mix\01\06\00\00\05throw\01\07\00\00\05freed\01\08\00\00?\0ecomponent-name\00\07\06Callee\01\06\00\11\01\00\01M\01\06\00\12\01\00\01m\01\15\03\04\00\01e\01\04enum\02\01f\03\05flags\04\9a\07\00asm\0d\00\01\00\07\b3\01\01B\16\01m\03\01a\01b\01c\04\00\01e\03\00\00\01n\03\01a\01b\01c\04\00\01f\03\00\02\01@\01\01x\7f\00y\04\00\04bool\01\04\01@\01\01xy\00~\04\00\02s8\01\05\01@\01\01x{\00y\04\00\03u16\01\06\01@\01\01xt\00y\04\00\04char\01\07\01@\01\01xy\00\01\04\00\04enum\01\08\01@\01\01x\03\00y\04\00\05flags\01\09\01o\02vx\01o\02|\0a\01@\02\01x\0b\01y}\00u\04\00\03mix\01\0c\01@\00\01\00\04\00\05throw\01\0d\0a\0b\01\00\06callee\05\00\06\09\01\01\00\00\04bool\08\05\01\01\00\00\00\06\07\01\01\00\00\02s8\08\05\01\01\00\01\00\06\08\01\01\00\00\03u16\08\05\01\01\00\02\00\06\09\01\01\00\00\04char\08\05\01\01\00\03\00\06\09\01\01\00\00\04enum\08\05\01\01\00\04\00\06\0a\01\01\00\00\05flags\08\05\01\01\00\05\00\06\08\01\01\00\00\03mix\08\05\01\01\00\06\00\06\0a\01\01\00\00\05throw\08\05\01\01\00\07\00\01\9d\01\00asm\01\00\00\00\01\10\03`\04\7f}~\7f\01|`\00\00`\00\01|\02\11\02\00\03mix\00\00\00\05throw\00\01\03\04\03\02\01\01\07\19\03\03mix\00\02\05catch\00\03\07nothing\00\04\0a&\03\13\00A\ff\ff\07C\00\00\00?B\e8\07A\a0\02\10\00\0b\0d\00\02@\1f@\01\02\00\10\01\0b\0b\0b\02\00\0b\00%\04name\00\02\01M\01\0d\02\00\03mix\01\05throw\03\0b\01\03\01\00\06caught\02\17\02\01\02\03mix\00\06\05throw\00\07\00\00\01\00\12\00\07\08\01@\01\01xz\00z\08\06\01\00\00\00\00\01\07\08\01@\01\01xz\00z\08\06\01\00\00\01\00\02\07\08\01@\01\01xz\00z\08\06\01\00\00\02\00\03\07\08\01@\01\01xz\00z\08\06\01\00\00\03\00\04\07\08\01@\01\01xz\00z\08\06\01\00\00\04\00\05\07\08\01@\01\01xz\00z\08\06\01\00\00\05\00\06\07\05\01@\00\00u\06\09\01\00\00\01\01\03mix\08\06\01\00\00\08\00\07\07\05\01@\00\01\00\06\0b\01\00\00\01\01\05catch\08\06\01\00\00\09\00\08\07\05\01@\00\01\00\06\17\02\00\00\01\01\07nothing\00\00\01\01\05catch\08\08\01\00\00\0a\01\05\0b\09\0bQ\09\00\04bool\01\08\00\00\02s8\01\09\00\00\03u16\01\0a\00\00\04char\01\0b\00\00\04enum\01\0c\00\00\05flags\01\0d\00\00\03mix\01\0e\00\00\05catch\01\0f\00\00\05leave\01\10\00\00g\0ecomponent-name\00\07\06Caller\011\00\00\08\00\04bool\01\02s8\02\03u16\03\04char\04\04enum\05\05flags\06\03mix\07\05throw\01\06\00\11\01\00\01M\01\06\00\12\01\01\01m\01\0a\05\01\00\06callee\05\10\02\00\00\00\00\01\01\06callee\05\00\06\09\01\01\00\01\04bool\0b\0a\01\00\04bool\01\00\00\06\07\01\01\00\01\02s8\0b\08\01\00\02s8\01\02\00\06\08\01\01\00\01\03u16\0b\09\01\00\03u16\01\04\00\06\09\01\01\00\01\04char\0b\0a\01\00\04char\01\06\00\06\09\01\01\00\01\04enum\0b\0a\01\00\04enum\01\08\00\06\0a\01\01\00\01\05flags\0b\0b\01\00\05flags\01\0a\00\06\08\01\01\00\01\03mix\0b\09\01\00\03mix\01\0c\00\06\0a\01\01\00\01\05catch\0b\0b\01\00\05catch\01\0e\00\06\0a\01\01\00\01\05leave\0b\0b\01\00\05leave\01\10\00\06\0a\01\01\00\00\05freed\0b\0b\01\00\05freed\01\12\00\00>\0ecomponent-name\00\05\04Pair\01\12\04\02\00\06Callee\01\06Caller\01\12\05\02\00\06callee\01\06caller")














































































(component instance $pair $Pair)
(assert_return (invoke "bool" (s32.const 0x100)) (s32.const 1))
(assert_return (invoke "bool" (s32.const 0)) (s32.const 0))
(assert_return (invoke "s8" (s32.const 0x1fe)) (s32.const -2))

(assert_return (invoke "freed") (u32.const 0x1fe))
(assert_return (invoke "u16" (s32.const -2)) (s32.const 0xfffe))
(assert_return (invoke "flags" (s32.const -3)) (s32.const 5))
(assert_return (invoke "mix") (f64.const 1031.5))
(assert_return (invoke "enum" (s32.const 2)) (s32.const 2))
(assert_return (invoke "char" (s32.const 0)) (s32.const 0))
(assert_return (invoke "char" (s32.const 0xd7ff)) (s32.const 0xd7ff))
(assert_return (invoke "char" (s32.const 0xe000)) (s32.const 0xe000))
(assert_return (invoke "char" (s32.const 0x10ffff)) (s32.const 0x10ffff))
(assert_trap (invoke "char" (s32.const 0xd800)) "invalid `char`")
(component instance $pair $Pair)
(assert_trap (invoke "char" (s32.const 0xdfff)) "invalid `char`")
(component instance $pair $Pair)
(assert_trap (invoke "char" (s32.const 0x110000)) "invalid `char`")
(component instance $pair $Pair)
(assert_trap (invoke "char" (s32.const 0x11d800)) "invalid `char`")
(component instance $pair $Pair)
(assert_trap (invoke "enum" (s32.const 3)) "invalid variant discriminant")
(component instance $pair $Pair)
(assert_trap (invoke "catch") "an exception was not caught inside its component")
(component instance $pair $Pair)
(assert_trap (invoke "leave") "cannot leave component instance")



(component definition $Ranges binary "\00asm\0d\00\01\00\04\c1\03\00asm\0d\00\01\00\01\8f\01\00asm\01\00\00\00\01\1a\04`\04\7f\7f\7f\7f\01\7f`\02\7f\7f\01\7f`\03\7f~\7f\01~`\00\01\7f\03\05\04\00\01\02\03\05\03\01\00\02\07,\05\06memory\02\00\07realloc\00\00\06length\00\01\05third\00\02\04name\00\03\0a$\04\04\00A\00\0b\04\00 \01\0b\08\00 \01 \02\ad|\0b\0f\00A\00B\80\80\80\8007\03\00A\00\0b\00\09\04name\00\02\01M\02\04\01\00\00\00\06\18\02\00\02\01\00\06memory\00\00\01\00\07realloc\07\08\01@\01\01xs\00y\06\0c\01\00\00\01\00\06length\08\0a\01\00\00\01\02\03\00\04\00\00\07\10\05pwp\01p\02p\03@\01\01x\04\00y\06\0c\01\00\00\01\00\06length\08\0a\01\00\00\02\02\03\00\04\00\05\07\11\03o\02wyj\01}\01\06@\01\01x\07\00w\06\0b\01\00\00\01\00\05third\08\06\01\00\00\03\00\08\07\05\01@\00\00s\06\0a\01\00\00\01\00\04name\08\08\01\00\00\04\01\03\00\09\0b+\04\00\06string\01\00\00\00\05lists\01\01\00\00\07variant\01\02\00\00\04name\01\03\00\00C\0ecomponent-name\00\07\06Callee\01\0c\00\00\01\00\07realloc\01\0b\00\02\01\00\06memory\01\06\00\11\01\00\01M\01\06\00\12\01\00\01m\04\9e\09\00asm\0d\00\01\00\07a\01B\0e\01@\01\01xs\00y\04\00\06string\01\00\01pw\01p\01\01p\02\01p\03\01@\01\01x\04\00y\04\00\05lists\01\05\01o\02wy\01j\01}\01\06\01@\01\01x\07\00w\04\00\07variant\01\08\01@\00\00s\04\00\04name\01\09\0a\0b\01\00\06callee\05\00\08\07\02\0a\7f\00\0b\7f\00\01y\00asm\01\00\00\00\01\11\03`\00\01\7f`\01\7f\00`\04\7f\7f\7f\7f\01\7f\02\0f\02\00\03get\00\00\00\03set\00\01\03\02\01\02\05\03\01\00\02\07\14\02\06memory\02\00\07realloc\00\02\0a\11\01\0f\00\10\00\04@\00\0bA\01\10\01A\c0\00\0b\00\19\04name\00\05\04Libc\01\0b\02\00\03get\01\03set\02\15\02\01\02\03get\00\00\03set\00\01\00\00\01\00\12\00\06\16\02\00\02\01\01\06memory\01\00\00\06string\08\07\01\01\00\00\01\03\00\06\0a\01\01\00\00\05lists\08\07\01\01\00\01\01\03\00\06\0c\01\01\00\00\07variant\08\05\01\01\00\02\00\06\15\02\01\00\00\04name\00\00\01\01\07realloc\08\09\01\01\00\03\02\03\00\04\05\01\db\02\00asm\01\00\00\00\01\1f\06`\00\01\7f`\01\7f\00`\02\7f\7f\01\7f`\03\7f~\7f\01~`\00\01~`\01\7f\01\7f\02R\07\04libc\06memory\02\00\00\07context\03get\00\00\07context\03set\00\01\00\06string\00\02\00\05lists\00\02\00\07variant\00\03\00\04name\00\01\03\05\04\02\00\04\05\07$\04\05spoil\00\06\07overlap\00\07\07variant\00\08\04name\00\09\0aW\04\10\00 \01A\ff\01:\00\00A\00 \00\10\02\0b*\01\01\7f\03@ \00B\80\80\80\80\80\80\087\03\00 \00A\08j\22\00A\80\80\04I\0d\00\0bA\00A\80\c0\00\10\03\0b\0c\00A\00B~A\80\e0\01\10\04\0b\0c\00A\07\10\01 \00\10\05\10\00\0b\00V\04name\00\02\01M\01)\06\00\03get\01\03set\02\06string\03\05lists\04\07variant\05\04name\02\15\02\06\02\00\06length\01\02at\07\01\00\02at\03\09\01\07\01\00\04next\02<\02\01\04\06string\00\02\05lists\00\03\07variant\00\04\04name\00\06\00\01\03\04libc\12\01\07context\12\00\00\12\02\07\11\01@\02\02aty\06lengthy\00y\08\06\01\00\00\02\00\01\07\11\01@\02\02aty\06lengthy\00y\08\06\01\00\00\03\00\02\07\11\01@\02\06lengthy\02aty\00y\06\0b\01\00\00\01\03\05spoil\08\06\01\00\00\07\00\03\07\05\01@\00\00y\06\0d\01\00\00\01\03\07overlap\08\06\01\00\00\08\00\04\07\05\01@\00\00w\06\0d\01\00\00\01\03\07variant\08\06\01\00\00\09\00\05\07\09\01@\01\02aty\00y\06\0a\01\00\00\01\03\04name\08\06\01\00\00\0a\00\06\0bA\06\00\06string\01\04\00\00\05lists\01\05\00\00\05spoil\01\06\00\00\07overlap\01\07\00\00\07variant\01\08\00\00\04name\01\09\00\00\83\01\0ecomponent-name\00\07\06Caller\01+\00\00\06\00\03get\01\03set\02\06string\03\05lists\04\07variant\06\04name\01\0b\00\02\01\00\06memory\01\0c\00\11\02\00\04Libc\01\01M\01\15\00\12\03\00\07context\01\04libc\03\01m\01\0a\05\01\00\06callee\05\10\02\00\00\00\00\01\01\06callee\05\00\06\0b\01\01\00\01\06string\0b\0c\01\00\06string\01\00\00\06\0a\01\01\00\01\05lists\0b\0b\01\00\05lists\01\02\00\06\0a\01\01\00\01\05spoil\0b\0b\01\00\05spoil\01\04\00\06\0c\01\01\00\01\07overlap\0b\0d\01\00\07overlap\01\06\00\06\0c\01\01\00\01\07variant\0b\0d\01\00\07variant\01\08\00\06\09\01\01\00\01\04name\0b\0a\01\00\04name\01\0a\00\00@\0ecomponent-name\00\07\06Ranges\01\12\04\02\00\06Callee\01\06Caller\01\12\05\02\00\06callee\01\06caller")












































































(component instance $ranges $Ranges)
(assert_return (invoke "string" (u32.const 0x1fffd) (u32.const 3)) (u32.const 3))
(assert_return (invoke "string" (u32.const 0x20000) (u32.const 0)) (u32.const 0))
(assert_return (invoke "spoil" (u32.const 19) (u32.const 19)) (u32.const 19))

(assert_return (invoke "variant") (u64.const 0xfe))

(assert_return (invoke "name" (u32.const 8)) (u32.const 7))
(assert_trap (invoke "name" (u32.const 2)) "unaligned pointer")
(component instance $ranges $Ranges)
(assert_trap (invoke "name" (u32.const 0x1fffc)) "results out-of-bounds")
(component instance $ranges $Ranges)
(assert_trap (invoke "string" (u32.const 0x1fffd) (u32.const 4)) "string content out-of-bounds")
(component instance $ranges $Ranges)
(assert_trap (invoke "string" (u32.const 2) (u32.const 0xffffffff)) "string content out-of-bounds")
(component instance $ranges $Ranges)
(assert_trap (invoke "lists" (u32.const 0) (u32.const 0x20000000)) "list content out-of-bounds")
(component instance $ranges $Ranges)
(assert_trap (invoke "lists" (u32.const 2) (u32.const 0)) "unaligned pointer")
(component instance $ranges $Ranges)
(assert_trap (invoke "overlap") "more than the limit of 512 MiB")
(component instance $ranges $Ranges)
(assert_trap (invoke "spoil" (u32.const 19) (u32.const 0)) "invalid utf-8")
(component instance $ranges $Ranges)
(assert_trap (invoke "spoil" (u32.const 19) (u32.const 2)) "invalid utf-8")
(component instance $ranges $Ranges)
(assert_trap (invoke "spoil" (u32.const 19) (u32.const 3)) "invalid utf-8")
(component instance $ranges $Ranges)
(assert_trap (invoke "spoil" (u32.const 19) (u32.const 18)) "invalid utf-8")
(component instance $ranges $Ranges)
(assert_trap (invoke "spoil" (u32.const 300) (u32.const 299)) "invalid utf-8")
