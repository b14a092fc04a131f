# kprf, the front command. It shares the reader's base, and its ways to find and copy a profile.

FRONT_SOURCES := $(sort $(wildcard front/*.c front/*/*.c))
FRONT_OBJECTS := $(FRONT_SOURCES:%.c=$(BUILD)/obj/%.o)
FRONT_BORROWS := $(wildcard reader/base/*.c) \
	$(patsubst %,reader/load/%.c,family find image paths proc recording/records)
FRONT_FLAGS := -Ifront -Ireader

all: $(BUILD)/bin/kprf

$(BUILD)/tidy/front/%: TIDY_FLAGS += $(FRONT_FLAGS)

$(BUILD)/obj/front/%.o: front/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) $(FRONT_FLAGS) -c $< -o $@

$(BUILD)/bin/kprf: $(FRONT_OBJECTS) $(FRONT_BORROWS:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -lelf -lm -o $@
