# PARTS may name some of: hooks modes scale allocations. Run it on a quiet machine.

.PHONY: bench
bench: get-runtime+reader+corpus+bench
	@$(MAKE) --silent -j$(JOBS) all
	@KPRFTEST_PREFIX='$(abspath $(BUILD))' python3 -B tests/bench/bench.py $(PARTS)
