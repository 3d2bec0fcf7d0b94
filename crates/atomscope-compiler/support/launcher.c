// The process in which the Rust library makes a launch. The runtime library does all the work.

int __atomscope_launcher(const char *directory);

int main(int count, char **arguments) { return count == 2 ? __atomscope_launcher(arguments[1]) : 2; }
