DESTINATION = $(DESTDIR)$(PREFIX)
COMPLETIONS := front/kprf.bash reader/kprf-report.bash
MANUALS := $(wildcard docs/man/*.[1-8])
PROGRAMS := bin/kprf bin/kprf-report bin/kprf-cc lib/libkprf.so lib/libkprf-alloc.so
DATA = lib/libkprf.a lib/pkgconfig/kprf.pc include/kprf.h $(LAUNCHER_DATA)
manual_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
completion_path = share/bash-completion/completions/$(basename $(notdir $(1)))
DIST := kprf-$(VERSION)
ARCHIVE_FOLDER ?= .

.PHONY: install uninstall dist demo

install: all
	$(foreach file,$(PROGRAMS),install -D $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(DATA),install -D -m 644 $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(MANUALS),install -D -m 644 $(file) '$(DESTINATION)/$(call manual_path,$(file))' &&) \
	$(foreach file,$(COMPLETIONS),install -D -m 644 $(file) '$(DESTINATION)/$(call completion_path,$(file))' &&) \
	$(foreach file,$(LAUNCHER_LINKS),mkdir -p '$(DESTINATION)/$(dir $(file))' && \
		cp -P --remove-destination $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) true
	@echo 'Installed kprf $(VERSION) in $(DESTINATION)'
.SILENT: install

uninstall:
	cd '$(DESTINATION)' && rm -f $(PROGRAMS) $(DATA) $(LAUNCHER_LINKS) \
		$(foreach file,$(COMPLETIONS),$(call completion_path,$(file))) \
		$(foreach file,$(MANUALS),$(call manual_path,$(file)))

# By name rather than from git, so that it works from a tarball too.
dist:
	tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		--transform 's,^,$(DIST)/,' -czf '$(ARCHIVE_FOLDER)/$(DIST).tar.gz' \
		.ci .clang-format .clang-tidy .gitignore \
		LICENSE Makefile README.md docs front include $(wildcard launcher) mk reader runtime samples scripts tests

demo: get-runtime+reader
	@echo 'Building kprf...'
	@$(MAKE) --silent -j$(JOBS) all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/bin/kprf cc $(CC) -O2 -g samples/demo.c -o $(BUILD)/demo/demo
	$(BUILD)/bin/kprf run -o $(BUILD)/demo/profiles $(BUILD)/demo/demo 2>&1
