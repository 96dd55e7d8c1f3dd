"""How a file is compiled: the compiler, its flags, and the headers that the file needs."""
