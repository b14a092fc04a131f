# Formatting, static analysis, and builds with warnings as errors under both compilers.

find_files = $(sort $(shell find $(1) -type f \( $(2) \)))
C_FILES = $(call find_files,describer front include launcher planner runtime reader samples tests,-name '*.[ch]' -o -name '*.cpp')
SCRIPTS = .ci/run front/kprf.bash reader/kprf-report.bash $(wildcard scripts/*)
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
TIDY_FLAGS = $(BASE_FLAGS) $(TEST_FLAGS) -isystem /usr/share/duktape
# At its default depth the analyzer takes most of the time that CI has. In tests it spends that on
# the branches of Criterion's macros.
ANALYZER_NODES = 8000
$(BUILD)/tidy/tests/%: ANALYZER_NODES = 1000
TIDY_FLAGS += -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
# CI names the usual folder here, and so builds only once with gcc.
STRICT_BUILD ?= $(BUILD)/lint-gcc

$(BUILD)/tidy/runtime/% $(BUILD)/tidy/tests/programs/extras/spare_registers.c.ok: TIDY_FLAGS += -Iruntime
$(BUILD)/tidy/reader/% $(BUILD)/tidy/tests/%: TIDY_FLAGS += $(READER_FLAGS)

$(BUILD)/tidy/%.ok: % .clang-tidy $(wildcard include/*.h) | $(READER_HEADERS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@ 2>&1 || { cat $@; false; }

.PHONY: lint lint-text lint-tidy lint-gcc lint-clang lint-layers

lint: get-runtime+reader+corpus+test+lint
	@$(MAKE) --silent --keep-going -j$(JOBS) lint-text lint-javascript lint-layers lint-clang lint-tidy
	@echo 'Lint found nothing.'

lint-text: $(BUILD)/gen/kprf.7
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	scripts/packages audit
	! groff -man -ww -z $(MANUALS) 2>&1 | grep .

lint-tidy: $(TIDY_STAMPS)

lint-gcc: | $(READER_HEADERS)
	$(MAKE) CC=gcc BUILD=$(STRICT_BUILD) CFLAGS='-O2 -g -Werror' all $(STRICT_BUILD)/kprf-tests

# Unlike gcc's, its warnings do not depend on optimization.
lint-clang:
	$(MAKE) CC=clang BUILD=$(BUILD)/$@ CFLAGS='-O0 -Werror' all $(BUILD)/$@/kprf-tests

# Bottom first.
RUNTIME_LAYERS := base file code record threads process features entry
READER_LAYERS := base names model load kinds print formats html views command

lint-layers: lint-gcc
	scripts/check-layers runtime $(STRICT_BUILD)/obj/runtime $(RUNTIME_LAYERS)
	scripts/check-layers reader $(STRICT_BUILD)/obj/reader $(READER_LAYERS)
