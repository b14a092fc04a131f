# The describer, which reads functions' signatures from debug information for --args.

DESCRIBER := libexec/kprf/describer
DESCRIBER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(wildcard describer/*.c)))

all: $(BUILD)/$(DESCRIBER)

$(BUILD)/tidy/describer/%: TIDY_FLAGS += -Ireader

$(BUILD)/obj/describer/%.o: describer/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) -Ireader -c $< -o $@

$(BUILD)/$(DESCRIBER): $(DESCRIBER_OBJECTS) $(BUILD)/libreader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -ldw -lelf -o $@
