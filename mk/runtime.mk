# The runtime's objects are joined into one, whose inner names are then made local: a program
# that links the archive gets all of it, and no name of ours can clash with its own.
# Only then does each wrapper_NAME become NAME, which base/system.c may have a private form of.

OBJCOPY ?= objcopy
NM ?= nm
RUNTIME_OBJ := $(BUILD)/obj/runtime
HOOK_SOURCES := runtime/entry/hooks.c runtime/entry/fentry.S
CORE_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(basename $(filter-out \
	$(HOOK_SOURCES) runtime/features/allocations/malloc% runtime/entry/attach.c,$(sort $(wildcard runtime/*/*.[cS] runtime/features/*/*.[cS])))))
MALLOC_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard runtime/features/allocations/malloc*.c))
ARCHIVE_HOOKS := $(patsubst %,$(BUILD)/obj/%.o,$(basename $(HOOK_SOURCES)))
SHARED_HOOKS := $(ARCHIVE_HOOKS:%.o=%-shared.o)

# These follow the user's flags. Hooks run before relocation and TLS (no stack protector), on
# the smallest stacks (no lazy binding), and they unwind through themselves.
RUNTIME_FLAGS := -Iruntime -fPIC -fvisibility=hidden -fno-plt -fno-lto -fno-strict-aliasing \
	-fno-stack-protector -fasynchronous-unwind-tables -U_FORTIFY_SOURCE
IS_X86 := $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null))
# The linker marks a program for IBT, shadow stacks or BTI only if all its objects are.
RUNTIME_FLAGS += $(if $(IS_X86),-fcf-protection=full,-mbranch-protection=standard)
$(ARCHIVE_HOOKS) $(SHARED_HOOKS): RUNTIME_FLAGS += -O2 -foptimize-sibling-calls -mgeneral-regs-only
$(RUNTIME_OBJ)/entry/calibrate.o: RUNTIME_FLAGS += -O2 $(if $(IS_X86),-mno-red-zone)
$(RUNTIME_OBJ)/features/sandbox/wrap_system.o $(RUNTIME_OBJ)/features/waits/wait_calls.o: \
	RUNTIME_FLAGS += -O2 -foptimize-sibling-calls
# A hook claims its work stack before it saves the vector registers.
$(patsubst %,$(RUNTIME_OBJ)/base/%.o,work_stack system sandbox filter dispatch mapped): \
	RUNTIME_FLAGS += -mgeneral-regs-only
$(RUNTIME_OBJ)/base/system.o: RUNTIME_FLAGS += -fno-builtin

RUNTIME_FILES := $(addprefix $(BUILD)/,lib/libkprf.a lib/libkprf.so lib/libkprf-alloc.so \
	lib/pkgconfig/kprf.pc include/kprf.h)
RUNTIME_FILES += $(if $(IS_X86),$(BUILD)/lib/libkprf-attach.so)

.PHONY: runtime
all: runtime
runtime: $(RUNTIME_FILES)

$(SHARED_HOOKS): RUNTIME_FLAGS += -DKPRF_SHARED

define compile_runtime
$(RUNTIME_OBJ)/%$(1).o: runtime/%.$(2) | have-runtime
	@mkdir -p $$(@D)
	$$(COMPILE) $$(RUNTIME_FLAGS) -c $$< -o $$@
endef
$(foreach type,c S,$(eval $(call compile_runtime,-shared,$(type))) $(eval $(call compile_runtime,,$(type))))

$(RUNTIME_OBJ)/libkprf-archive.o: $(ARCHIVE_HOOKS)
# Our debug information would go into every program, and double the time of a small link.
$(RUNTIME_OBJ)/libkprf-archive.o: private OBJCOPY += $(if $(findstring KPRF_DEBUG,$(CPPFLAGS)),,--strip-debug)
$(RUNTIME_OBJ)/libkprf.o: $(SHARED_HOOKS)
$(RUNTIME_OBJ)/libkprf-alloc.o: $(SHARED_HOOKS) $(MALLOC_OBJECTS)
$(RUNTIME_OBJ)/libkprf-attach.o: $(SHARED_HOOKS) $(MALLOC_OBJECTS) $(RUNTIME_OBJ)/entry/attach.o
# Without its note, no other copy of the runtime defers to the one that `kprf attach` leaves behind.
$(RUNTIME_OBJ)/libkprf-attach.o: private OBJCOPY += --remove-section=.note.kprf
$(BUILD)/lib/libkprf-attach.so: private ENTRY_POINTS := -Wl,-init,kprf_attach_prepare,-e,kprf_attach_visit
$(addprefix $(RUNTIME_OBJ)/libkprf,-archive.o .o -alloc.o -attach.o): $(CORE_OBJECTS) runtime/runtime.ld
	$(CC) -r -nostdlib -Wl,--build-id=none -Wl,-T,runtime/runtime.ld $(filter %.o,$^) -o $@
	$(OBJCOPY) --localize-hidden $(YIELDING_RENAMES) $@
	$(NM) -gP $@ | sed -n 's/^wrapper_\([^ ]*\) .*/wrapper_\1 \1/p' >$@.names
	$(OBJCOPY) --redefine-syms=$@.names $@

# Threads and exit handlers point into the library, so dlclose must not unload it.
$(BUILD)/lib/%.so: $(RUNTIME_OBJ)/%.o runtime/versions.map
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared $< -Wl,-soname,$(@F) -Wl,--version-script,runtime/versions.map \
		-Wl,-z,nodelete,-z,now,-z,relro,-z,noexecstack $(ENTRY_POINTS) -pthread -ldl -o $@

$(BUILD)/include/kprf.h: include/kprf.h
	install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/kprf.pc: runtime/kprf.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
