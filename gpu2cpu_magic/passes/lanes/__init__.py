"""The passes that run neighbouring threads together, as the lanes of vectors. Read them in this order.

vectorise        makes each thread a lane, with masks where they diverge
same_row         before `vectorise`, works out `i / w` and `i % w` once for a group of lanes
full_rounds      also before it, splits off the iterations that every lane takes
guess_strides    after it, marks the gathers whose lanes are usually side by side
narrow_types     computes in bytes and shorts what would fit in them
jam              takes several groups of lanes through an inner loop together
"""
