"""Which values are the same in all the threads that compute them together, and why not."""
