# The code that packs pprof's messages. The pattern rule makes both files in one run.

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: reader/formats/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

READER_GENERATED += $(BUILD)/gen/pprof.pb-c.c
READER_HEADERS += $(BUILD)/gen/pprof.pb-c.h
