# The planner, which decodes a binary for --instrument. It matches names with the runtime's own
# code, of which the linker keeps only what needs no more than memory.

PLANNER := libexec/kprf/planner
PLANNER_BORROWS := $(patsubst %,runtime/%.c,base/map base/text code/glob code/patterns code/plain_name)
PLANNER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard planner/*.c))) \
	$(PLANNER_BORROWS:%.c=$(BUILD)/obj/planner/%.o)

all: $(BUILD)/$(PLANNER)

PLANNER_FLAGS := -Ireader
$(BUILD)/obj/planner/choice.o $(BUILD)/tidy/planner/choice.c.ok: private PLANNER_FLAGS := -Iruntime
$(BUILD)/tidy/planner/%: TIDY_FLAGS += $(PLANNER_FLAGS)

$(BUILD)/obj/planner/%.o: planner/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) $(PLANNER_FLAGS) -c $< -o $@

$(BUILD)/obj/planner/runtime/%.o: runtime/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) -Iruntime -ffunction-sections -UKPRF_DEBUG -c $< -o $@

$(BUILD)/$(PLANNER): $(PLANNER_OBJECTS) $(BUILD)/libreader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--gc-sections -lZydis -ldw -lelf -o $@
