# Wrappers whose names POSIX does not reserve. A library may have its own `clone`, or a variable
# called `daemon`, so these stand in only where libc's function would have been found:
# - in a shared runtime, each has glibc's version and no default one, so only an import that was
#   linked against libc binds to it;
# - in the archive, each name is a member of its own, which is left out if the name is defined.
# A row is the runtime's symbol and glibc's version on x86-64. That version needs a node in
# runtime/versions.map.
YIELDING := wrapper_clone@2.2.5 wrapper_daemon@2.2.5 wrapper_prctl@2.2.5 wrapper_syscall@2.2.5 \
	wrapper_execvpe@2.11 wrapper_execveat@2.34 setcontext@2.2.5 swapcontext@2.2.5 \
	$(patsubst %,wrapper_%@2.2.5,bsd_signal ssignal sysv_signal sigset sigignore siginterrupt \
		sighold sigrelse sigblock sigsetmask siggetmask sigaltstack sigstack)

yielding_symbol = $(firstword $(subst @, ,$(1)))
yielding_name = $(patsubst wrapper_%,%,$(call yielding_symbol,$(1)))
yielding_version = $(lastword $(shell printf '%s\n' $(if $(IS_X86),,2.17) $(lastword $(subst @, ,$(1))) | sort -V))
YIELDING_NAMES := $(foreach row,$(YIELDING),$(call yielding_name,$(row)))
YIELDING_OBJECTS := $(YIELDING_NAMES:%=$(RUNTIME_OBJ)/yielding/%.o)

yielded_as = $(call yielding_name,$(1))@GLIBC_$(call yielding_version,$(1))
$(RUNTIME_OBJ)/libkprf-archive.o: private yielded_as = __kprf_wrapper_$(call yielding_name,$(1))
YIELDING_RENAMES = $(foreach row,$(YIELDING),--redefine-sym $(call yielding_symbol,$(row))=$(call yielded_as,$(row)))

$(YIELDING_OBJECTS): $(RUNTIME_OBJ)/yielding/%.o: runtime/yielding.S | have-runtime
	@mkdir -p $(@D)
	$(COMPILE) $(RUNTIME_FLAGS) -DNAME=$* -DWRAPPER=__kprf_wrapper_$* -c $< -o $@

# The runtime asks for each name, which brings it in for the program's libraries too. glibc has the
# linker warn of two of them, so only the program asks for those.
$(BUILD)/libexec/kprf/runtime.o: $(RUNTIME_OBJ)/libkprf-archive.o mk/yielding.mk
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -Wl,--build-id=none $(addprefix -u ,$(filter-out sigstack siggetmask,$(YIELDING_NAMES))) $< -o $@

$(BUILD)/libexec/kprf/names.o: $(YIELDING_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -Wl,--build-id=none $^ -o $@

$(BUILD)/lib/libkprf.a: $(BUILD)/libexec/kprf/runtime.o $(YIELDING_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@
	$(AR) rcs $@ $^
