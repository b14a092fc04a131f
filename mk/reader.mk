# kprf-report. Other makefiles may add to READER_GENERATED (C files made under $(BUILD)/gen),
# READER_HEADERS (generated files that sources include), READER_FLAGS and READER_LIBS. Those
# that add to the first two must sort before this one, as prerequisites are read at once.

READER_SOURCES := $(sort $(wildcard reader/*/*.c reader/*/*/*.c))
READER_FLAGS += -Ireader -I$(BUILD)/gen
READER_LIBS += -ldw -lelf -lZydis -liberty -lyajl -lz -lzstd -lprotobuf-c -lncursesw -lm
READER_OBJECTS := $(READER_SOURCES:%.c=$(BUILD)/obj/%.o) \
	$(READER_GENERATED:$(BUILD)/gen/%.c=$(BUILD)/obj/gen/%.o)

all: $(BUILD)/bin/kprf-report

$(READER_GENERATED) $(READER_HEADERS) $(READER_OBJECTS): | have-reader
$(READER_OBJECTS): | $(READER_HEADERS)

$(BUILD)/obj/reader/%.o: reader/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(READER_FLAGS) -c $< -o $@

$(BUILD)/obj/gen/%.o: $(BUILD)/gen/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(READER_FLAGS) -c $< -o $@

$(BUILD)/bin/kprf-report: $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(READER_LIBS) -o $@

$(BUILD)/libreader.a: $(READER_OBJECTS)
	rm -f $@
	$(AR) qcsT $@ $^
