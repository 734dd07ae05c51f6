"""Reading the library's files, and the one way to write them."""
