# As a project that knows nothing of kprf would have it.
CFLAGS = -O2 -g -Wall -Werror -fPIC -MMD $(MORE)
CXXFLAGS = $(CFLAGS) -std=c++17

prog: main.o part.o liblibrary.so libplugin.so
	$(CXX) $(CFLAGS) main.o part.o -L. -llibrary -ldl -Wl,-rpath,'$$ORIGIN' -o $@

lib%.so: %.o
	$(CC) $(CFLAGS) -shared -Wl,--no-undefined,--as-needed $< -o $@
