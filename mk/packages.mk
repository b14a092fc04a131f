# The `have-*` targets only name what is missing; the `get-*` targets install it.

have-%:
	@CC='$(CC)' scripts/packages check $*

get-%:
	@CC='$(CC)' scripts/packages install $*
