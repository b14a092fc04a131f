# Other compilers and an old glibc, from conda-forge. TOOLCHAINS may name some of: glibc gcc clang,
# or `core` for a quick run under the newest compilers.

TOOLCHAIN_FOLDER ?= $(BUILD)/toolchains

.PHONY: test-toolchains
test-toolchains: get-runtime+reader+corpus+test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/kprf-tests
	@MAKEFLAGS= scripts/toolchains '$(BUILD)' '$(TOOLCHAIN_FOLDER)' $(TOOLCHAINS)
