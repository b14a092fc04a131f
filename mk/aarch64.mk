# The runtime, cross-built, under qemu-user. This machine's own kprf-report reads its profiles.

.PHONY: test-aarch64
test-aarch64: get-runtime+reader+corpus+test+aarch64
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/kprf-tests
	@$(MAKE) --silent -j$(JOBS) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc CFLAGS=-O2 \
		AR=aarch64-linux-gnu-ar OBJCOPY=aarch64-linux-gnu-objcopy runtime
	KPRFTEST_AARCH64='$(abspath $(BUILD))/aarch64' $(RUN_TESTS) --filter 'runtime_aarch64/*'

# As for the other hooks: it runs before the vector registers are saved.
$(BUILD)/obj/runtime/entry/aarch64_fast.o: RUNTIME_FLAGS += -O2 -mgeneral-regs-only
