// What the scenario lacks. It is in a folder, to show that all of a project's files are compiled.
#include <tickcell.h>

tc_result more(const char *mode);
