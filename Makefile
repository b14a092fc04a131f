# make            build into build/, laid out as an installation (bin, lib, include)
# make demo       install missing packages, profile a sample and print its report
# make test       install missing packages and run the tests (FILTER='suite/*' for some)
# make install    PREFIX=/usr/local, DESTDIR=
# Also: dist, uninstall, lint, bench, fuzz, test-slow, test-debug, test-sanitized, test-aarch64, clean

VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wconversion
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -DKPRF_VERSION='"$(VERSION)"' -Iinclude
COMPILE = $(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

.DELETE_ON_ERROR:
.PHONY: all clean

all:

include mk/packages.mk
include $(filter-out mk/packages.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
