# kprf-cc. It runs where the compiler does, so beside a cross-built runtime it is built for this
# machine, with CC_FOR_BUILD.

CC_FOR_BUILD ?= cc
IS_NATIVE := $(filter $(shell uname -m)-%,$(shell $(CC) -dumpmachine 2>/dev/null))
LAUNCHER_CC = $(if $(IS_NATIVE),$(CC) $(CPPFLAGS) $(CFLAGS),$(CC_FOR_BUILD) -O2)
LAUNCHER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard launcher/*.c)))

runtime: $(BUILD)/bin/kprf-cc

$(BUILD)/obj/launcher/%.o: launcher/%.c | have-runtime
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(BASE_FLAGS) $(WARNINGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/launcher/main.o: Makefile

$(BUILD)/bin/kprf-cc: $(LAUNCHER_OBJECTS)
	@mkdir -p $(@D)
	$(LAUNCHER_CC) $(if $(IS_NATIVE),$(LDFLAGS)) $^ -o $@
