# ESLint on JavaScript, and tsc on the page's scripts. The files of 0.1.0 get neither: tsc reads only
# their declarations, as the page's scripts share one scope.

UNCHECKED_SCRIPTS := $(patsubst %,reader/html/page/%.js,address dom flame format frames histogram \
	listings main painter palette panel profile scope search sheets state summary surface table \
	timeline tooltip track_painter tracks waits) tests/trace/read.js \
	$(patsubst %,tests/browser/%.js,diff diff_numbers finding marks report threads timeline)
CHECKED_SCRIPTS = $(filter-out $(UNCHECKED_SCRIPTS),$(call find_files,reader tests,-name '*.js'))
TYPED_SCRIPTS = $(filter reader/%,$(CHECKED_SCRIPTS))
WITH_NPM = scripts/with-npm $(BUILD)
TSC = $(WITH_NPM) tsc --allowJs --strict --target es2022 --lib es2023,dom,dom.iterable

.PHONY: lint-javascript
lint-javascript:
	$(WITH_NPM) eslint --config tests/eslint.config.js --max-warnings 0 $(CHECKED_SCRIPTS)
	rm -rf $(BUILD)/types
	$(TSC) --noCheck --declaration --emitDeclarationOnly --outDir $(BUILD)/types \
		$(wildcard $(filter reader/%,$(UNCHECKED_SCRIPTS)))
	$(TSC) --checkJs --noEmit --skipLibCheck $(BUILD)/types/*.d.ts $(TYPED_SCRIPTS)
