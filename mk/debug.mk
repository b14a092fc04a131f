# The known-answer programs, against a runtime that checks its invariants.

.PHONY: test-debug
test-debug: get-runtime+reader+corpus+test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/kprf-tests
	@$(MAKE) --silent -j$(JOBS) BUILD=$(BUILD)/debug CPPFLAGS=-DKPRF_DEBUG CFLAGS='-O1 -g' runtime
	@cp $(BUILD)/bin/kprf $(BUILD)/bin/kprf-report $(BUILD)/debug/bin
	KPRFTEST_ROOT='$(CURDIR)' KPRFTEST_PREFIX='$(abspath $(BUILD))/debug' KPRFTEST_ONE_BUILD=1 \
		$(BUILD)/kprf-tests --jobs $(JOBS) --filter 'runtime_known/*'
