"""The exercises on real code, one to a file. Each lesson lists its own."""
