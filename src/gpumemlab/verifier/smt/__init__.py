"""Terms, their SMT-LIB text, and the solver. A proof rests on this package."""
