# The reader under AddressSanitizer and UBSan: its tests, and a fuzzer for its loaders.

SANITIZE := -Og -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

# A report must not pass for status 1, which the tests expect of bad files. Open binaries are
# kept until the end on purpose, but libdw leaks within them, so its allocations are not judged.
SANITIZER_OPTIONS = ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	LSAN_OPTIONS=suppressions='$(CURDIR)/tests/fuzz/leaks.txt':print_suppressions=0

.PHONY: test-sanitized fuzz
test-sanitized: get-runtime+reader+corpus+test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/kprf-tests
	@$(MAKE) --silent -j$(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' \
		$(BUILD)/sanitized/bin/kprf-report
	$(SANITIZER_OPTIONS) KPRFTEST_READER_FOLDER='$(abspath $(BUILD))/sanitized/bin' \
		$(RUN_TESTS) --filter '$(if $(filter *,$(FILTER)),reader_*/*,$(FILTER))'

$(BUILD)/fuzz-load: tests/fuzz/load.c $(filter-out %/reader/command/main.o,$(READER_OBJECTS))
	$(COMPILE) $(READER_FLAGS) -fsanitize=fuzzer $(filter %.c %.o,$^) $(READER_LIBS) -o $@

# What it learns stays in the corpus for the next run. A failing input is saved beside that.
# clang's check of pointers also objects to adding 0 to an empty array's NULL.
fuzz: get-reader+fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZE) -fno-sanitize=pointer-overflow -fsanitize=fuzzer-no-link' \
		$(BUILD)/fuzz/fuzz-load
	@mkdir -p $(BUILD)/fuzz/corpus
	$(SANITIZER_OPTIONS) $(BUILD)/fuzz/fuzz-load -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-malloc_limit_mb=256 -max_len=65536 -close_fd_mask=2 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus $(wildcard tests/data/*/)
