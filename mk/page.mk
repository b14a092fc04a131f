# The HTML report's page, joined into one file for reader/html/page.c to embed. The scripts share
# one scope, and each may use those before it as it loads.

PAGE_STYLES := $(patsubst %,reader/html/page/%.css,theme layout widgets)
PAGE_SCRIPTS := $(patsubst %,reader/html/page/%.js,profile format dom state scope address frames \
	palette surface painter tooltip flame search tracks track_painter timeline growth columns table sheets \
	listings waits histogram source call_panel panel summary keys main)

$(BUILD)/gen/page.html: reader/html/page/page.html $(PAGE_STYLES) $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	sed $(PAGE_STYLES:%=-e '/^@STYLES@$$/r %') $(PAGE_SCRIPTS:%=-e '/^@SCRIPTS@$$/r %') \
		-e '/^@[A-Z]*@$$/d' $< >$@

$(BUILD)/gen/page.inc: $(BUILD)/gen/page.html
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

READER_HEADERS += $(BUILD)/gen/page.inc
