# This test plants faults in the compiler, by standing in for parts of it.
$(BUILD)/tests/jit/self_check_test: TEST_LIBS += -Wl,--wrap=pass_select_instructions,--wrap=masm_op,--wrap=vm_warn
