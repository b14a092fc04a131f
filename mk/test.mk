# One Criterion binary. It drives what is in $(BUILD) as a user drives an installation.

TEST_SOURCES := $(wildcard tests/support/*.c tests/runtime/*.c tests/reader/*.c tests/front/*.c)
TEST_OBJECTS := $(TEST_SOURCES:%.c=$(BUILD)/obj/%.o)
TEST_FLAGS := -Itests/support
FILTER ?= *
# Browsers, Duktape and the like. `make test` leaves them out unless FILTER is given.
SLOW_TESTS := reader_html/*|reader_false_alarms/*|*duktape*|*a_million_paths*|front_serve/prometheus*
JOBS ?= $(shell nproc)
RUN_TESTS = KPRFTEST_ROOT='$(CURDIR)' KPRFTEST_PREFIX='$(abspath $(BUILD))' \
	$(BUILD)/kprf-tests --jobs $(JOBS)

$(BUILD)/obj/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_FLAGS) -c $< -o $@

$(BUILD)/kprf-tests: $(TEST_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -lcriterion -lyajl -lm -o $@

.PHONY: test test-slow
test: get-runtime+reader+corpus+test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/kprf-tests
	$(RUN_TESTS) --filter '$(if $(filter *,$(FILTER)),!($(SLOW_TESTS)),$(FILTER))'

test-slow:
	@$(MAKE) --no-print-directory test FILTER='@($(SLOW_TESTS))'
