
(durable)

(component definition $Keeper binary "\00asm\0d\00\01\00\07[\01B\07\04\00\05token\03\01\01i\00\01@\01\06numbery\00\01\04\00\12[constructor]token\01\02\01h\00\01@\01\04self\03\00y\04\00\14[method]token.number\01\04\0a\1b\01\00\16test:host/tokens@1.2.0\05\00\07:\01B\06\01C\01\04timey\00y\04\00\0bsleep-until\01\00\01f\01}\01e\01y\01@\01\05bytes\01\00\02\04\00\03sum\01\03\0a \01\00\1btest:host/pumps@0.1.0-draft\05\01\01)\00asm\01\00\00\00\05\03\01\00\01\07\0a\01\06memory\02\00\00\0e\04name\00\07\06Memory\02\04\01\00\00\00\06\0c\01\00\02\01\00\06memory\07\0a\03?\7f\00f\01}e\01y\08\07\03\02\02\04\02\03\02\06\17\01\01\00\00\12[constructor]token\08\05\01\01\00\00\00\06\19\01\01\00\00\14[method]token.number\08\1b\08\01\00\01\00\0a\7f\00\1f#!\00\00\0e\03\0f\03\02\06\03\00\10\03\02\06\03\00\06\08\01\01\00\01\03sum\08\0b\02\01\00\02\00\16\04\02\06\03\00\06\10\01\01\00\01\0bsleep-until\08\0e\04\01\00\03\02\06\03\00\09\01\00\00$%\01\ef\02\00asm\01\00\00\00\01\1e\06`\01\7f\01\7f`\01\7f\00`\00\01\7f`\03\7f\7f\7f\01\7f`\00\00`\02\7f\7f\01\7f\029\07\00\03new\00\00\00\04drop\00\01\00\03rep\00\00\00\03get\00\02\00\04read\00\03\00\05write\00\03\00\06return\00\04\03\07\06\04\04\00\05\00\03\04\04\01p\00\02\07A\06\05churn\00\07\0ekeep-built-ins\00\08\0duse-built-ins\00\09\04copy\00\0a\06linger\00\0b\04exit\00\0c\09\06\01\03\00\02\02\03\0aO\06\08\00A\01\10\00\10\01\0b\0e\00A\00\d2\02&\00A\01\d2\03&\00\0b\0f\00 \00A\00\11\00\00A\01\11\02\00j\0b\13\00 \00A\10A\08\10\04\1a \01A A\03\10\05\0b\0c\00\10\06 \00A\04tA\02r\0b\04\00A\00\0b\00_\04name\00\05\04Main\01+\07\00\03new\01\04drop\02\03rep\03\03get\04\04read\05\05write\06\06return\02\1a\02\0a\02\00\06reader\01\06writer\0b\01\00\03set\05\08\01\00\05table\02:\02\01\07\03new\00\00\04drop\00\02\03rep\00\01\03get\00\05\04read\00\0a\05write\00\0b\06return\00\0f\00\01\01\00\12\01\01K\00asm\01\00\00\00\01\05\01`\00\01\7f\02\10\01\04libc\06memory\02\00\00\03\02\01\00\07\0b\01\07payload\00\00\0a\09\01\07\00A\04(\02\00\0b\00\0c\04name\00\05\04Peek\02\0b\01\00\02\01\04libc\12\00\07\1f\03@\01\01ay\00y@\02\01ay\01by\00z@\03\01ay\01by\01cy\00z\08\0b\02\00\00\00\00\05\00\00\01\00\05\07\08\01@\01\01ay\01\00\08\10\03\00\00\02\00\08\00\00\03\00\05\00\00\04\00\05\07\05\01@\00\00y\08\06\01\00\00\06\00\09\07\0b\01@\02\01ay\01by\01\00\08\0b\02\00\00\07\00\0a\00\00\08\00\06\07\05\01@\00\00y\06\0d\01\00\00\01\03\07payload\08\06\01\00\00\12\00\0b\07\05\01@\00\00w\08\1f\06\00\00\09\00\0c\00\00\0a\00\07\00\00\0b\00\07\00\00\0c\00\05\00\00\0d\00\06\00\00\0e\00\06\07\05\01@\00\01\00\08\06\01\00\00\10\00\0d\07\05\01@\00\01\00\08\06\01\00\00\11\00\0e\07\05\01@\00\01\00\06\0b\01\00\00\01\02\05churn\08\06\01\00\00\13\00\0f\07\05\01@\00\01\00\06\14\01\00\00\01\02\0ekeep-built-ins\08\06\01\00\00\14\00\10\06\13\01\00\00\01\02\0duse-built-ins\08\06\01\00\00\15\00\05\06\0a\01\00\00\01\02\04copy\08\06\01\00\00\16\00\06\07\0a\01C\01\03sety\01\00\06\15\02\00\00\01\02\06linger\00\00\01\02\04exit\08\09\01\00\00\17\02\06\07\18\11\0b\f0\01\16\00\03new\01\04\00\00\03rep\01\05\00\00\04drop\01\06\00\00\09new-token\01\07\00\00\06number\01\08\00\00\07new-set\01\09\00\00\04join\01\0a\00\00\04poll\01\0b\00\00\07payload\01\0c\00\00\09new-bytes\01\0d\00\00\04read\01\0e\00\00\05write\01\0f\00\00\03sum\01\10\00\00\08read-sum\01\11\00\00\05sleep\01\12\00\00\03inc\01\13\00\00\03dec\01\14\00\00\05churn\01\15\00\00\0ekeep-built-ins\01\16\00\00\0duse-built-ins\01\17\00\00\04copy\01\18\00\00\06linger\01\19\00\00\9a\02\0ecomponent-name\00\07\06Keeper\01\80\01\00\00\12\00\03new\01\03rep\02\04drop\03\09new-token\04\06number\05\03get\06\07new-set\07\04join\08\04poll\09\09new-bytes\0a\04read\0b\05write\0c\03sum\0d\08read-sum\0e\05sleep\0f\06return\10\03inc\11\03dec\01\0b\00\02\01\00\06memory\01\17\00\11\03\00\06Memory\01\04Main\02\04Peek\01\15\00\12\03\00\04libc\02\04main\03\04peek\01-\03\06\02\05thing\03\05bytes\04\03sum\05\05unary\06\06binary\07\07ternary\01\11\05\02\00\06tokens\01\05pumps")



















































































(component instance $keeper $Keeper)
(assert_return (invoke "new" (u32.const 10)) (u32.const 1))
(assert_return (invoke "new" (u32.const 20)) (u32.const 2))
(assert_return (invoke "new-token" (u32.const 30)) (u32.const 3))
(assert_return (invoke "drop" (u32.const 2)))
(assert_return (invoke "churn"))
(assert_unchanged)
(assert_return (invoke "keep-built-ins"))
(restart)
(assert_return (invoke "rep" (u32.const 1)) (u32.const 10))
(assert_unchanged)
(assert_return (invoke "use-built-ins" (u32.const 1)) (u32.const 10))
(assert_return (invoke "number" (u32.const 3)) (u32.const 30))
(assert_return (invoke "new" (u32.const 40)) (u32.const 2))
(assert_return (invoke "new" (u32.const 50)) (u32.const 4))
(assert_trap (invoke "rep" (u32.const 3)) "wrong type")
(restart)
(assert_return (invoke "rep" (u32.const 4)) (u32.const 50))

(assert_return (invoke "inc"))
(restart)
(assert_return (invoke "dec"))
(restart)
(assert_trap (invoke "dec") "backpressure")


(component instance $keeper $Keeper)
(assert_return (invoke "new-bytes") (u64.const 0x2_0000_0001))
(assert_return (invoke "new-set") (u32.const 3))
(assert_return (invoke "join" (u32.const 1) (u32.const 3)))
(restart)
(assert_return (invoke "copy" (u32.const 1) (u32.const 2)) (s32.const 0x30))
(restart)
(assert_return (invoke "poll" (u32.const 3) (u32.const 0)) (s32.const 2))
(assert_return (invoke "payload") (u32.const 0x30))
(assert_unchanged)
(assert_unsaved (invoke "read" (u32.const 1) (u32.const 16) (u32.const 1)) "still being read or written")
(restart)
(assert_unsaved (invoke "linger" (u32.const 3)) "one of its tasks was still waiting")
(restart)
(assert_unsaved (invoke "sleep" (u32.const 9) (u32.const 8)) "still has a subtask")


(restart)
(assert_return (invoke "join" (u32.const 1) (u32.const 0)))
(assert_return (invoke "sum" (u32.const 1)) (u32.const 1))
(assert_return (invoke "read-sum" (u32.const 1) (u32.const 8)) (s32.const -1))
(assert_return (invoke "join" (u32.const 1) (u32.const 3)))
(assert_return (invoke "write" (u32.const 2) (u32.const 32) (u32.const 3)) (s32.const 0x30))
(restart)
(assert_return (invoke "write" (u32.const 2) (u32.const 32) (u32.const 3)) (s32.const 1))
(assert_return (invoke "poll" (u32.const 3) (u32.const 0)) (s32.const 4))
(assert_return (invoke "payload") (u32.const 1))
