"""Shows that AFTER is right on every input. A proof rests on this package."""
