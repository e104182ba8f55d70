"""The passes that reshape a thread loop, so that its threads have less to do. Read them in this order.

narrow            leaves out the threads that fail a test such as `t < s`
edge_tests        recognises a test such as `i < n`, for the next two
interior          gives the blocks that touch no edge a copy of the loop without such tests
peel              does the same for the middle of a row of threads
hoist_parallel    runs once what is the same in all threads, all rows or all blocks
stride_loops      takes a block's threads through a grid-stride loop together
"""
