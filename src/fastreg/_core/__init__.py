"""Vector primitives, threads and input checks shared by every solver."""
