# Run it on a quiet machine. PARTS may name modules of tests/bench, or parts of them, such as
# 'light.documents commit'; a wrong name lists them all. ROUNDS sets how many pairs make a figure.
# AGAINST names a commit to compare with.

.PHONY: bench
bench: get-runtime+reader+corpus+test+bench
	@$(MAKE) --silent -j$(JOBS) all
	@KPRFTEST_PREFIX='$(abspath $(BUILD))' ROUNDS='$(ROUNDS)' AGAINST='$(AGAINST)' python3 -B tests/bench/bench.py $(PARTS)
