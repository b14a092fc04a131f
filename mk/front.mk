# kprf, the front command. It takes what it needs from the reader.

FRONT_SOURCES := $(sort $(wildcard front/*.c front/*/*.c))
FRONT_OBJECTS := $(FRONT_SOURCES:%.c=$(BUILD)/obj/%.o)
FRONT_FLAGS := -Ifront -Ireader

all: $(BUILD)/bin/kprf

$(BUILD)/tidy/front/%: TIDY_FLAGS += $(FRONT_FLAGS)

$(BUILD)/obj/front/%.o: front/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) $(FRONT_FLAGS) -c $< -o $@

$(BUILD)/bin/kprf: $(FRONT_OBJECTS) $(BUILD)/libreader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(READER_LIBS) -o $@
