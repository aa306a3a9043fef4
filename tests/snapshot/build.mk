$(BUILD)/tests/snapshot/model_test: TEST_LIBS += -Wl,--wrap=change_log_note
