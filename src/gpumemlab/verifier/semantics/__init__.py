"""What each op means, to a proof and to a run alike. A proof rests on this package."""
