

(component definition $Source binary "\00asm\0d\00\01\00\01\9a\01\00asm\01\00\00\00\01\0a\02`\00\01\7f`\01\7f\01\7f\03\03\02\00\01\05\03\01\00\02\07\1c\03\06memory\02\00\07overlap\00\00\05units\00\01\0a=\02$\01\01\7f\03@ \00B\80\80\80\80\80\80\087\03\00 \00A\08j\22\00A\80\80\04I\0d\00\0bA\00\0b\16\00A\10 \006\02\00A\00B\90\80\80\80 7\03\00A\00\0b\00\1d\04name\00\02\01M\02\07\01\00\01\00\02at\03\09\01\00\01\00\04next\02\04\01\00\00\00\06\0c\01\00\02\01\00\06memory\07\0d\05pwp\00p\01p\02@\00\00\03\06\0d\01\00\00\01\00\07overlap\08\08\01\00\00\00\01\03\00\04\07\0c\01@\01\05unitsy\00s\06\0b\01\00\00\01\00\05units\08\09\01\00\00\01\02\01\03\00\05\0b\17\02\00\07overlap\01\00\00\00\05utf16\01\01\00\005\0ecomponent-name\00\07\06Source\01\0b\00\02\01\00\06memory\01\06\00\11\01\00\01M\01\06\00\12\01\00\01m")


















(component instance $source $Source)
(assert_trap (invoke "overlap") "more than the limit of 512 MiB")
(component instance $source $Source)
(assert_return (invoke "utf16" (u32.const 0xdd80d83e)) (str.const "🦀"))
(assert_trap (invoke "utf16" (u32.const 0xd83e0041)) "a surrogate has no partner")
(component instance $source $Source)
(assert_trap (invoke "utf16" (u32.const 0x0041d83e)) "a surrogate has no partner")
(component instance $source $Source)
(assert_trap (invoke "utf16" (u32.const 0xd83edd80)) "a surrogate has no partner")
