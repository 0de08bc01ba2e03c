"""Random problems for every solver, to find where fastreg is slowest beside its peers."""
