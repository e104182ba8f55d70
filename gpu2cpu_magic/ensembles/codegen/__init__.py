"""From a model's `System` to CUDA that integrates it, by the classic Runge-Kutta method.

The output is CUDA text and not IR, because students read it and NVRTC compiles it. The model's own functions
are generated, and the rest is written by hand, in `include/`. For a smooth model, read:

    cuda.py          puts a file together, for either scheme
    printing.py      names, expressions and declarations as C
    partition.py     shares the equations out among the warps of the phased scheme

    include/thread.cuh, phased.cuh        the kernel of each scheme
    include/runge_kutta.cuh               a step's four stages, and Kahan's compensated summation
    include/whole_steps.cuh               a fixed step
    include/random.cuh                    counter-based random numbers
    include/summing.cuh, counting.cuh     means and spreads; tables of transitions

The method assumes a smooth right-hand side, so a step must not pass over a jump, a corner or a narrow pulse.
The rest is *discontinuity location*. No sampling can prove that a step has no pulse in it, so each trajectory
solves for its switching times, or finds them by interval arithmetic:

    inputs.py        separates what depends only on time, whose switches can be found ahead of the step
    breakpoints.py   picks out the switches of those whose times can be solved for
    guards.py        finds the switches that read a variable, which can be noticed only after a step
    intervals.py     compiles inputs and guards to interval arithmetic

    include/intervals.cuh                 the arithmetic
    include/clock.cuh, search.cuh         a trajectory's place in time; the budgets that end a hopeless search
    include/split_steps.cuh               ends each step at the next switch of an input, found by bisection
    include/guards.cuh                    rejects and halves a step in which a guard may have switched

Both schemes round the same expressions in the same order, so `scheme="auto"` cannot change a result.
"""
