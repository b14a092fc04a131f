DESTINATION = $(DESTDIR)$(PREFIX)
COMPLETIONS := front/kprf.bash reader/kprf-report.bash
MANUALS := $(wildcard docs/man/*.[13]) $(BUILD)/gen/kprf.7
PROGRAMS = bin/kprf bin/kprf-report $(LAUNCHER) $(PLANNER) $(DESCRIBER) lib/libkprf.so lib/libkprf-alloc.so \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),lib/libkprf-attach.so)
DATA = lib/libkprf.a lib/pkgconfig/kprf.pc include/kprf.h $(LAUNCHER_DATA)
manual_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
completion_path = share/bash-completion/completions/$(basename $(notdir $(1)))
DIST := kprf-$(VERSION)
ARCHIVE_FOLDER ?= .

# The preprocessor turns the list of settings into strings, and sed joins them.
$(BUILD)/gen/kprf.7: docs/man/kprf.7 docs/man/settings.in include/kprf_settings.h
	@mkdir -p $(@D)
	$(CC) -E -P -Iinclude -x c docs/man/settings.in -o $@.strings
	sed -E -e 's/" +"//g; s/^ *"|"$$//g; s/-/\\-/g; s/\\n/\n/g' -e 's/\^(.)/\u\1/g; s/; default 0?\)/)/g' \
		$@.strings | grep . | sed '/kprf_settings.h/r /dev/stdin' $< >$@

.PHONY: install uninstall dist demo

install: all $(BUILD)/gen/kprf.7
	$(foreach file,$(PROGRAMS),install -D $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(DATA),install -D -m 644 $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(MANUALS),install -D -m 644 $(file) '$(DESTINATION)/$(call manual_path,$(file))' &&) \
	$(foreach file,$(COMPLETIONS),install -D -m 644 $(file) '$(DESTINATION)/$(call completion_path,$(file))' &&) \
	$(foreach file,$(LAUNCHER_LINKS) $(PREFIX_LINKS),mkdir -p '$(DESTINATION)/$(dir $(file))' && \
		cp -PT --remove-destination $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) true
	@echo 'Installed kprf $(VERSION) in $(DESTINATION)'
.SILENT: install

uninstall:
	cd '$(DESTINATION)' && rm -f $(PROGRAMS) $(DATA) $(LAUNCHER_LINKS) $(PREFIX_LINKS) \
		$(foreach file,$(COMPLETIONS),$(call completion_path,$(file))) \
		$(foreach file,$(MANUALS),$(call manual_path,$(file)))

# By name rather than from git, so that it works from a tarball too.
dist:
	tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		--transform 's,^,$(DIST)/,' -czf '$(ARCHIVE_FOLDER)/$(DIST).tar.gz' \
		.ci .clang-format .clang-tidy .gitignore \
		CHANGELOG.md LICENSE Makefile README.md describer docs front include $(wildcard launcher) mk planner reader runtime samples scripts tests

demo: get-runtime+reader
	@echo 'Building kprf...'
	@$(MAKE) --silent -j$(JOBS) all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/bin/kprf cc $(CC) -O2 -g samples/demo.c -o $(BUILD)/demo/demo
	$(BUILD)/bin/kprf run -o $(BUILD)/demo/profiles $(BUILD)/demo/demo 2>&1
