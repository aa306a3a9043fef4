

(component definition $Client binary "\00asm\0d\00\01\00\07\1e\01B\03\04\00\05token\03\01\01@\00\00y\04\00\07dropped\01\01\0a\1b\01\00\16test:host/tokens@1.2.0\05\00\06\0a\01\03\00\00\05token\07\9b\01\01B\12\02\03\02\01\01\04\00\05token\03\00\00\01C\01\04timey\00y\04\00\0bsleep-until\01\02\01f\01}\01@\01\05total}\00\03\04\00\05count\01\04\01f\01}\01e\01y\01@\01\05bytes\05\00\06\04\00\03sum\01\07\01e\01s\01C\01\02it\08\00s\04\00\05await\01\09\01i\01\01e\01\0a\01@\01\06numbery\00\0b\04\00\07promise\01\0c\0a \01\00\1btest:host/pumps@0.1.0-draft\05\02\01I\00asm\01\00\00\00\01\09\01`\04\7f\7f\7f\7f\01\7f\03\02\01\00\05\03\01\00\01\07\14\02\06memory\02\00\07realloc\00\00\0a\07\01\05\00A\80\08\0b\00\0c\04name\00\05\04Libc\02\04\01\00\00\00\06\18\02\00\02\01\00\06memory\00\00\01\00\07realloc\01\f5\09\00asm\01\00\00\00\01'\08`\01\7f\01\7f`\02\7f\7f\01\7f`\00\01\7f`\02\7f\7f\00`\01\7f\00`\00\01~`\03\7f\7f\7f\01\7f`\00\00\02\f4\01\16\04libc\06memory\02\00\01\00\05sleep\00\00\00\0bbegin-sleep\00\01\00\06cancel\00\00\00\05count\00\00\00\03sum\00\00\00\05await\00\01\00\07promise\00\00\00\07new-set\00\02\00\04join\00\03\00\04wait\00\01\00\06return\00\04\00\09new-bytes\00\05\00\04read\00\06\00\05write\00\06\00\05close\00\04\00\08read-sum\00\01\00\08new-text\00\05\00\0awrite-text\00\01\00\0aread-token\00\01\00\0cdrop-promise\00\04\00\0adrop-token\00\04\03\12\11\07\03\01\00\00\00\06\02\00\02\00\02\04\04\07\02\02\06\06\01\7f\01A\00\0b\07\96\01\0d\05sleep\00\19\0csleep-behind\00\1a\04exit\00\1b\06cancel\00\1c\05count\00\1d\03sum\00\1e\04pipe\00\1f\05await\00 \0ckeep-promise\00!\0dbreak-promise\00\22\0dleave-running\00#\10wait-for-nothing\00$\0cstay-blocked\00%\08\01\15\0a\a1\03\11\06\00\10\07$\00\0b\0b\00 \00 \01G\04@\00\0b\0b.\00 \01A\7fG\04@ \01\0f\0b \00#\00\10\08#\00A\00\10\09\1aA\00(\02\00 \00\10\16 \00A\00\10\08A\04(\02\00\0b\15\00 \00 \00A\08\10\0f\10\17A\00\10\16A\08(\02\00\0b\06\00 \00\10\00\0b\1b\00A\00\10\0a \00A\08\10\01A\04v#\00\10\08#\00A\04tA\02r\0b\04\00A\00\0b\0e\00A\e7\07A\08\10\01A\04v\10\02\0bB\01\03\7f \00\10\03!\01\03@ \01 \01A\ac\02 \02jA\02\10\0c\10\17!\03 \02 \03A\04vj!\02 \03A\0fqE\0d\00\0bA\08A\ac\026\02\00A\0c \026\02\00A\08\0b<\02\01~\02\7f\10\0b!\00 \00B \88\a7!\01 \00\a7\10\04!\02 \01A\c8\01A\00\10\0dA\00\10\16 \01A\c8\01A\05\10\0dA\d0\00\10\16 \01\10\0e \02\10\18\0b\0a\00 \00\10\03\10\04\10\18\0b?\02\01~\01\7f\10\10!\00 \00\a7A\10\10\05A\04v!\01A\08A\cd\016\02\00A\0cA\056\02\00 \00B \88\a7A\08\10\11A\00\10\16 \01A\7f\10\17A\02\10\16A\10\0b\15\00 \00\10\06A\08\10\12A\00\10\16A\08(\02\00\10\14\0b\08\00 \00\10\06\10\13\0b\0f\00A\c8\01\10\03\10\04\1aA\01\10\06\1a\0b\09\00\10\0b\a7\10\04\10\18\0b\0c\00A\00\10\0a#\00A\00\10\09\0b\0b\11\01\00A\c8\01\0b\0a\01\02\03\04\05hello\00\db\02\04name\00\05\04Main\01\d9\01\19\00\05sleep\01\0bbegin-sleep\02\06cancel\03\05count\04\03sum\05\05await\06\07promise\07\07new-set\08\04join\09\04wait\0a\06return\0b\09new-bytes\0c\04read\0d\05write\0e\05close\0f\08read-sum\10\08new-text\11\0awrite-text\12\0aread-token\13\0cdrop-promise\14\0adrop-token\15\05start\16\06expect\17\06finish\18\05total\02^\05\17\02\00\08waitable\01\06status\18\01\00\06future\1d\03\01\06stream\02\02at\03\06status\1e\03\00\04ends\01\06writer\02\06future \02\00\04ends\01\07subtask\03\09\01\1d\01\00\04more\07\06\01\00\03set\07\0f\05f\01}e\01ye\01si\01e\01\06\06\10\01\01\00\01\0bsleep-until\08\05\01\01\00\00\00\06\10\01\01\00\01\0bsleep-until\08\0a\02\01\00\01\02\06\03\00\06\00\06\0a\01\01\00\01\05count\08\05\01\01\00\02\00\06\08\01\01\00\01\03sum\08\05\01\01\00\03\00\06\0a\01\01\00\01\05await\08\0a\01\01\00\04\03\06\03\00\04\00\06\0c\01\01\00\01\07promise\086\0f\01\00\05\00\1f# \00\00\09\00y\00\0e\03\0f\03\02\06\03\00\10\03\02\06\03\00\14\03\16\04\02\06\03\00\15\05\17\05\02\06\03\00\16\07\02\06\03\00\1a\07\03\01\02\df\01\02\01\15\05sleep\00\01\0bbegin-sleep\00\02\06cancel\00\03\05count\00\04\03sum\00\05\05await\00\06\07promise\00\07\07new-set\00\08\04join\00\09\04wait\00\0a\06return\00\0b\09new-bytes\00\0c\04read\00\0d\05write\00\0e\05close\00\0f\08read-sum\00\10\08new-text\00\11\0awrite-text\00\12\0aread-token\00\13\0cdrop-promise\00\14\0adrop-token\00\15\00\01\02\04libc\12\00\00\12\01\06\0a\01\00\00\01\02\04exit\07\0b\01C\01\04timey\00y\06\0b\01\00\00\01\02\05sleep\08\06\01\00\00\17\00\08\07\0b\01@\01\04timey\00y\06\0b\01\00\00\01\02\05sleep\08\06\01\00\00\18\00\09\07\0b\01C\01\04timey\00y\06\12\01\00\00\01\02\0csleep-behind\08\09\01\00\00\19\02\06\07\16\0a\07\05\01C\00\00y\06\0c\01\00\00\01\02\06cancel\08\06\01\00\00\1a\00\0b\07\0e\02p}C\01\05total}\00\0c\06\0b\01\00\00\01\02\05count\08\08\01\00\00\1b\01\03\00\0d\07\05\01@\00\00y\06\09\01\00\00\01\02\03sum\08\06\01\00\00\1c\00\0e\07\0c\01C\01\05total}\00y\06\0a\01\00\00\01\02\04pipe\08\06\01\00\00\1d\00\0f\07\05\01C\00\00s\06\0b\01\00\00\01\02\05await\08\08\01\00\00\1e\01\03\00\10\07\05\01@\00\00y\06\0c\01\00\00\01\02\06cancel\08\06\01\00\00\1f\00\11\07\05\01@\00\00s\06\0b\01\00\00\01\02\05await\08\08\01\00\00 \01\03\00\12\07\0d\01@\01\06numbery\01\00\06\12\01\00\00\01\02\0ckeep-promise\08\06\01\00\00!\00\13\07\0d\01@\01\06numbery\01\00\06\13\01\00\00\01\02\0dbreak-promise\08\06\01\00\00\22\00\14\07\05\01@\00\01\00\06\13\01\00\00\01\02\0dleave-running\08\06\01\00\00#\00\15\07\05\01C\00\00y\06\16\01\00\00\01\02\10wait-for-nothing\08\06\01\00\00$\00\16\07\05\01C\00\00y\06\12\01\00\00\01\02\0cstay-blocked\08\09\01\00\00%\02\06\07\16\17\06\10\01\01\00\01\0bsleep-until\0b\13\01\00\0dsleep-in-host\01\15\00\06\0c\01\01\00\00\07dropped\0b\ea\01\10\00\07dropped\01\17\00\00\05sleep\01\06\00\00\0dsleep-in-sync\01\07\00\00\0csleep-behind\01\08\00\00\06cancel\01\09\00\00\05count\01\0a\00\00\03sum\01\0b\00\00\04pipe\01\0c\00\00\05await\01\0d\00\00\0ecancel-in-sync\01\0e\00\00\0dawait-in-sync\01\0f\00\00\0ckeep-promise\01\10\00\00\0dbreak-promise\01\11\00\00\0dleave-running\01\12\00\00\10wait-for-nothing\01\13\00\00\0cstay-blocked\01\14\00\00\cf\02\0ecomponent-name\00\07\06Client\01\cc\01\00\00\17\00\07realloc\01\05sleep\02\0bbegin-sleep\03\06cancel\04\05count\05\03sum\06\05await\07\07promise\08\07new-set\09\04join\0a\04wait\0b\06return\0c\09new-bytes\0d\04read\0e\05write\0f\05close\10\08read-sum\11\08new-text\12\0awrite-text\13\0aread-token\14\0cdrop-promise\15\0adrop-token\16\04exit\01\0b\00\02\01\00\06memory\01\0f\00\11\02\00\04Libc\01\04Main\01\0f\00\12\02\00\04libc\02\04main\01$\03\05\01\05token\03\05bytes\04\03sum\05\04text\07\07promise\01\11\05\02\00\06tokens\01\05pumps")































































































































































(component instance $client $Client)
(assert_return (invoke "sleep" (u32.const 0)) (u32.const 0))
(assert_return (invoke "sleep" (u32.const 3)) (u32.const 3))
(assert_return (invoke "sleep-in-host" (u32.const 5)) (u32.const 5))

(assert_return (invoke "sleep-behind" (u32.const 9)) (u32.const 0))
(assert_return (invoke "sleep" (u32.const 0)) (u32.const 9))

(assert_return (invoke "cancel") (u32.const 4))
(assert_return (invoke "sleep" (u32.const 0)) (u32.const 9))

(assert_return (invoke "sleep-in-sync" (u32.const 0)) (u32.const 9))
(assert_return (invoke "cancel-in-sync") (u32.const 4))
(assert_return (invoke "await-in-sync") (str.const "hello"))
(assert_trap (invoke "sleep-in-sync" (u32.const 10)) "cannot block a synchronous task")

(component instance $client $Client)
(assert_return (invoke "count" (u8.const 7))
  (list.const (u8.const 1) (u8.const 2) (u8.const 3) (u8.const 4) (u8.const 5) (u8.const 6) (u8.const 7)))
(assert_return (invoke "count" (u8.const 0)) (list.const))

(assert_return (invoke "sum") (u32.const 15))
(assert_return (invoke "pipe" (u8.const 100)) (u32.const 5050))
(assert_return (invoke "await") (str.const "hello"))

(assert_return (invoke "keep-promise" (u32.const 20)))
(assert_return (invoke "break-promise" (u32.const 3)))
(assert_return (invoke "dropped") (u32.const 23))


(component instance $client $Client)
(assert_return (invoke "leave-running"))
(assert_return (invoke "sleep" (u32.const 0)) (u32.const 0))

(component instance $client $Client)
(assert_trap (invoke "wait-for-nothing") "deadlock detected")
(component instance $client $Client)
(assert_trap (invoke "stay-blocked") "deadlock detected")
