# kprf, the front command. It takes what it needs from the reader.

FRONT_SOURCES := $(filter-out front/serve/%,$(sort $(wildcard front/*.c front/*/*.c)))
FRONT_SOURCES += $(wildcard front/attach/$(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))/*.[cS])
FRONT_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,$(basename $(FRONT_SOURCES)))
FRONT_FLAGS := -Ifront -Ireader

SERVE_SOURCES := $(wildcard front/serve/*.c) $(patsubst %,front/remote/%.c,follow hold newcomers target)

all: $(BUILD)/bin/kprf $(BUILD)/bin/kprf-serve

$(BUILD)/tidy/front/%: TIDY_FLAGS += $(FRONT_FLAGS)

$(BUILD)/obj/front/%.o: front/%.c | have-reader
	@mkdir -p $(@D)
	$(COMPILE) $(FRONT_FLAGS) -c $< -o $@

$(BUILD)/obj/front/%.o: front/%.S | have-reader
	@mkdir -p $(@D)
	$(COMPILE) $(FRONT_FLAGS) -c $< -o $@

$(BUILD)/bin/kprf: $(FRONT_OBJECTS) $(BUILD)/libreader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(READER_LIBS) -o $@

$(BUILD)/bin/kprf-serve: $(SERVE_SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/libreader.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(READER_LIBS) -lmicrohttpd -pthread -o $@
