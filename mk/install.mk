DESTINATION = $(DESTDIR)$(PREFIX)
COMPLETION := share/bash-completion/completions/kprf-report
MANUALS := $(wildcard docs/man/*.[1-8])
PROGRAMS := bin/kprf-report bin/kprf-cc lib/libkprf.so lib/libkprf-alloc.so
DATA := lib/libkprf.a lib/pkgconfig/kprf.pc include/kprf.h
manual_path = share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
DIST := kprf-$(VERSION)
ARCHIVE_FOLDER ?= .

.PHONY: install uninstall dist demo

install: all
	$(foreach file,$(PROGRAMS),install -D $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(DATA),install -D -m 644 $(BUILD)/$(file) '$(DESTINATION)/$(file)' &&) \
	$(foreach file,$(MANUALS),install -D -m 644 $(file) '$(DESTINATION)/$(call manual_path,$(file))' &&) \
	install -D -m 644 reader/kprf-report.bash '$(DESTINATION)/$(COMPLETION)'
	@echo 'Installed kprf $(VERSION) in $(DESTINATION)'
.SILENT: install

uninstall:
	cd '$(DESTINATION)' && rm -f $(PROGRAMS) $(DATA) $(COMPLETION) \
		$(foreach file,$(MANUALS),$(call manual_path,$(file)))

# By name rather than from git, so that it works from a tarball too.
dist:
	tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		--transform 's,^,$(DIST)/,' -czf '$(ARCHIVE_FOLDER)/$(DIST).tar.gz' \
		.ci .clang-format .clang-tidy .gitignore \
		LICENSE Makefile README.md docs include mk reader runtime samples scripts tests

demo: get-runtime+reader
	@echo 'Building kprf...'
	@$(MAKE) --silent -j$(JOBS) all
	@mkdir -p $(BUILD)/demo
	$(BUILD)/bin/kprf-cc $(CC) -O2 -g samples/demo.c -o $(BUILD)/demo/demo
	KPRF_FILE=$(BUILD)/demo/demo.kPrf2 $(BUILD)/demo/demo
	$(BUILD)/bin/kprf-report $(BUILD)/demo/demo.kPrf2
