"""The n-tuple network learner for large boards, whose values are sums of lookup-table weights."""
