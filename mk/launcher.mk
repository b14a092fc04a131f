# kprf-cc. It runs where the compiler does, so beside a cross-built runtime it is built for this
# machine, with CC_FOR_BUILD.

CC_FOR_BUILD ?= cc
IS_NATIVE := $(filter $(shell uname -m)-%,$(shell $(CC) -dumpmachine 2>/dev/null))
LAUNCHER_CC = $(if $(IS_NATIVE),$(CC) $(CPPFLAGS) $(CFLAGS),$(CC_FOR_BUILD) -O2)
LAUNCHER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard launcher/*.c)))

# Its other names: the assembler that filters, clang's linker, and the tools that CMake looks for
# beside it.
LAUNCHER_LINKS := $(addprefix libexec/kprf/,as linker/ld linker/ld.lld) \
	$(addprefix bin/kprf-,gcc-ar gcc-ranlib llvm-ar llvm-ranlib clang-scan-deps)
LAUNCHER_DATA := libexec/kprf/runtime.o libexec/kprf/libkprf-alloc-stub.so

runtime: $(addprefix $(BUILD)/,bin/kprf-cc $(LAUNCHER_LINKS) $(LAUNCHER_DATA))

$(BUILD)/obj/launcher/%.o: launcher/%.c | have-runtime
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(BASE_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/launcher/main.o: Makefile

$(BUILD)/bin/kprf-cc: $(LAUNCHER_OBJECTS)
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(if $(IS_NATIVE),$(LDFLAGS)) $^ -o $@

$(addprefix $(BUILD)/,$(LAUNCHER_LINKS)): | $(BUILD)/bin/kprf-cc
	@mkdir -p $(@D)
	ln -sfr $(BUILD)/bin/kprf-cc $@

$(BUILD)/libexec/kprf/runtime.o: $(BUILD)/lib/libkprf.a
	@mkdir -p $(@D)
	$(AR) p $< >$@

# Only the linker reads this one: launcher/linking.c says why.
$(BUILD)/libexec/kprf/libkprf-alloc-stub.so: $(BUILD)/obj/runtime/libkprf.o runtime/versions.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -s $< -Wl,-soname,libkprf-alloc.so \
		-Wl,--version-script,runtime/versions.map -pthread -ldl -o $@
