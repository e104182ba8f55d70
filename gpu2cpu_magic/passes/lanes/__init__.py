"""The passes that run neighbouring threads together, as the lanes of vectors. Read them in this order.

vectorise        makes each thread a lane, with masks where they diverge
lane_choice      decides how many lanes a thread loop gets
same_row         before `vectorise`, works out `i / w` and `i % w` once for a group of lanes
guess_strides    after it, marks the gathers whose lanes are usually side by side
jam              takes several groups of lanes through an inner loop together
"""
