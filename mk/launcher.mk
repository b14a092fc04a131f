# kprf-cc. It runs where the compiler does, so beside a cross-built runtime it is built for this
# machine, with CC_FOR_BUILD.

CC_FOR_BUILD ?= cc
IS_NATIVE := $(filter $(shell uname -m)-%,$(shell $(CC) -dumpmachine 2>/dev/null))
LAUNCHER_CC = $(if $(IS_NATIVE),$(CC) $(CPPFLAGS) $(CFLAGS),$(CC_FOR_BUILD) -O2)
LAUNCHER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard launcher/*.c)))

# CMake looks for clang's scanner first in the folder that the compiler's links lead to, by a name
# with clang's version. So the program lies with those names in a folder that is not in PATH.
LAUNCHER := libexec/kprf/tools/kprf-cc
SCANNERS := kprf-clang-scan-deps $(addprefix clang-scan-deps-,$(shell seq 16 40))

# Its other names: also the assembler that filters, clang's linker, and CMake's archivers.
LAUNCHER_LINKS := $(addprefix libexec/kprf/,as linker/ld linker/ld.lld $(SCANNERS:%=tools/%)) \
	$(addprefix bin/kprf-,cc gcc-ar gcc-ranlib llvm-ar llvm-ranlib)
# Scripts find the libraries and the header from where bin/kprf-cc leads, as ../lib and ../include.
PREFIX_LINKS := $(addprefix libexec/kprf/,lib include)
LAUNCHER_DATA := $(addprefix libexec/kprf/,runtime.o names.o libkprf-alloc-stub.so)

runtime: $(addprefix $(BUILD)/,$(LAUNCHER) $(LAUNCHER_LINKS) $(PREFIX_LINKS) $(LAUNCHER_DATA))

$(addprefix $(BUILD)/,$(PREFIX_LINKS)): | $(BUILD)/lib/libkprf.a $(BUILD)/include/kprf.h
	@mkdir -p $(@D)
	ln -sfn ../../$(@F) $@

$(BUILD)/obj/launcher/%.o: launcher/%.c | have-runtime
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(BASE_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/launcher/main.o: Makefile

$(BUILD)/$(LAUNCHER): $(LAUNCHER_OBJECTS)
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(if $(IS_NATIVE),$(LDFLAGS)) $^ -o $@

$(addprefix $(BUILD)/,$(LAUNCHER_LINKS)): $(BUILD)/$(LAUNCHER)
	@mkdir -p $(@D)
	@rm -f $@ && ln -sr $< $@

# Only the linker reads this one: launcher/linking.c says why.
$(BUILD)/libexec/kprf/libkprf-alloc-stub.so: $(BUILD)/obj/runtime/libkprf.o runtime/versions.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -s $< -Wl,-soname,libkprf-alloc.so \
		-Wl,--version-script,runtime/versions.map -pthread -ldl -o $@
