"""Designs for the report's tests. A comment at the end of a line lets a test find that line."""

from pathlib import Path

import hlsflow as hcl

ODD_NAMES = {
    "argument": '</script><img src=x onerror="document.title=1">',
    "local": "größe \"quoted\" 'x' &amp;",
    "stream": "two\nlines\x1b[31m",
    "kernel": "<b>kernel</b> {{ 1 }}",
}


def line_of(marker):
    lines = Path(__file__).read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"# {marker}"))
    return number


def design(banks=1):
    """Five reads an iteration, a product, and a local RAM between two loops."""
    A, gain = hcl.placeholder((20,), "A", hcl.Int(16)), hcl.placeholder((), "gain", hcl.Int(8))

    def blur(A, gain):
        def weigh(i):
            total = A[i] + A[i + 1] + A[i + 2] + A[i + 3] + A[i + 4]  # the sum
            return total * gain.v  # the product

        wide = hcl.compute((16,), weigh, "wide", hcl.Int(24))  # the first loop
        return hcl.compute((16,), lambda i: wide[15 - i] ^ wide[i], "B", hcl.Int(24))

    s = hcl.create_schedule([A, gain], blur)
    s[blur.wide].reorder(0)  # A nest that has a primitive gets no window unasked.
    if banks > 1:
        s.partition(A, hcl.Partition.Cyclic, dim=1, factor=banks)
    return s


def ring():
    """Two tasks that answer each other, and a third that waits for one of them."""

    @hcl.def_
    def ask(A, B, out, back):
        with hcl.for_(0, 8) as i:
            out.put(A[i])
            B[i] = back.get()

    @hcl.def_
    def answer(given, back):
        with hcl.for_(0, 8):
            back.put(given.get() + 1)

    @hcl.def_
    def mirror(B, C):
        with hcl.for_(0, 8) as i:
            C[i] = B[7 - i]

    def kernel(A, B, C):
        question, reply = hcl.stream(hcl.Int(32), 2, "question"), hcl.stream(hcl.Int(32), 4, "reply")
        with hcl.dataflow():
            ask(A, B, question, reply)
            answer(question, reply)  # the second task
            mirror(B, C)

    tensors = [hcl.placeholder((8,), name) for name in "ABC"]
    s = hcl.create_schedule(tensors, kernel)
    s.interface(tensors[0], "axis")
    s.control("s_axilite")
    return s


def odd():
    def kernel(A):
        first = hcl.compute((8,), lambda i: A[i] + 1, ODD_NAMES["stream"])
        second = hcl.compute((8,), lambda i: first[i] + 2, ODD_NAMES["local"])
        return hcl.compute((8,), lambda i: second[7 - i], "last")  # </code></script><!-- é

    s = hcl.create_schedule([hcl.placeholder((8,), ODD_NAMES["argument"])], kernel, ODD_NAMES["kernel"])
    s.dataflow()
    return s


def network():
    """Functions that are called in a loop, under a branch and in a pipeline, around a triangular nest."""

    @hcl.def_
    def smooth(row, out):
        with hcl.for_(0, 7, name="pairs") as j:
            out[j] = row[j] + row[j + 1]

    @hcl.def_
    def cube(x):
        return x * x * x

    def kernel(A, B, C):
        scratch = hcl.compute((8,), lambda _: 0, "scratch")  # a RAM
        with hcl.for_(0, 6, name="rows") as i:
            with hcl.if_(i % 3 == 0):
                smooth(A, scratch)  # an instance that takes start and done
            with hcl.for_(0, i + 1, name="triangle") as j:
                B[j] = cube(scratch[j])  # an instance in a pipeline
            C[i] = B[0]

    return hcl.create_schedule([hcl.placeholder((8,), name, hcl.Int(16)) for name in "ABC"], kernel)


def stored():
    """Lines that make hardware, and compute nothing."""
    A = hcl.placeholder((6, 40), "A", hcl.UInt(8))  # a port

    def kernel(A):
        small = hcl.const_tensor([3, 1, 4, 1], "small", hcl.UInt(8))  # a table in logic
        large = hcl.const_tensor([n * n % 251 for n in range(2048)], "large", hcl.UInt(8))  # a ROM
        last = hcl.scalar(0, "last", hcl.UInt(8))  # a register

        def blend(y, x):
            total = large[A[y, x] + A[y + 1, x + 1] * 4 + A[y + 2, x]] + small[x % 4] + last.v
            with hcl.if_(total > 100):
                last.v = A[y, x]  # a store to a register
            return total

        return hcl.compute((4, 39), blend, "B", hcl.UInt(8))

    s = hcl.create_schedule([A], kernel)
    lines = s.reuse_at(A, s[kernel.B], kernel.B.axis[0], "lines")  # line buffers
    window = s.reuse_at(lines, s[kernel.B], kernel.B.axis[1], "window")  # a window
    s.partition(lines, dim=1)  # the banks of lines
    s.partition(window)  # the registers of the window
    s.interface(A, "memory", ports=1)  # a choice of pins
    return s


def stages(interface="memory"):
    """One line makes three loops over structs, of which the second is slow."""
    point = hcl.Struct({"x": hcl.Int(8), "to": hcl.Struct({"east": hcl.Int(8), "north": hcl.UInt(4)})})

    def step(P, name, count):
        def moved(i):
            p = P[i % P.shape[0]]
            return p.x * p.to.east, (p.to.east + 1, p.to.north + 3)

        return hcl.compute((count,), moved, name, point)  # every loop

    s = hcl.create_schedule(
        [P := hcl.placeholder((8,), "P", point)], lambda P: step(step(step(P, "a", 8), "b", 64), "c", 16), "stages"
    )
    s.interface(P, interface)
    return s


def chain(size=32, control="ap_ctrl_hs"):
    """Three tasks with one long name, of which the second is the slowest."""

    @hcl.def_
    def a_task_whose_name_is_too_long_for_one_line(words, results, steps: hcl.constexpr):
        with hcl.for_(0, size * steps) as i:
            with hcl.if_(i % steps == 0):
                results.put(words.get() + 1)

    @hcl.def_
    def send(A, words):
        with hcl.for_(0, size) as i:
            words.put(A[i])

    @hcl.def_
    def receive(words, B):
        with hcl.for_(0, size) as i:
            B[i] = words.get()

    def kernel(A, B):
        links = [hcl.stream(hcl.Int(32), 2, "link") for _ in range(4)]  # the FIFOs
        with hcl.dataflow():  # the tasks
            send(A, links[0])  # the first task
            for n, steps in enumerate((1, 4, 2)):
                a_task_whose_name_is_too_long_for_one_line(links[n], links[n + 1], steps)
            receive(links[3], B)

    s = hcl.create_schedule(tensors := [hcl.placeholder((size,), name) for name in "AB"], kernel)
    for tensor in tensors if control == "ap_ctrl_none" else ():
        s.interface(tensor, "axis")
    s.control(control)
    return s


def overlapping_chain():
    return chain(control="ap_ctrl_none")


def halving():
    """Its loop runs until the data say."""

    def kernel(A, B):
        with hcl.while_(A[0] > 0):  # the endless loop
            with hcl.for_(0, 16, name="halve") as i:
                A[i] = A[i] >> 1
            with hcl.for_(0, 4, name="copy") as i:
                B[i] = A[i]

    return hcl.create_schedule([hcl.placeholder((16,), name) for name in "AB"], kernel)


def squares():
    length = hcl.dim(64, "length")

    def kernel(x):
        return hcl.compute(x.shape, lambda i: x[i] * x[i], "squares", hcl.Fixed(8, 4))  # the wrap

    return hcl.create_schedule([hcl.placeholder((length,), "x", hcl.Fixed(12, 4))], kernel)


def controlled():
    @hcl.script
    def kernel(A, B):
        for i in range(8):  # the outer loop of a nest
            for j in range(8):
                A[i, j] += 1
        for p in range(8):  # a loop with jumps
            if A[p, 0] == 3:
                continue  # a continue
            if A[p, 1] == 4:
                break  # a break
            B[p] = 2
        for u in range(4):  # an unrolled loop
            B[u] *= 3
        for r in range(8):  # a loop that is no pipeline
            for c in range(8):
                A[r, c] ^= 5
            for d in range(8):
                B[d] -= A[d, r]

    s = hcl.create_schedule([hcl.placeholder((8, 8), "A", "int8"), hcl.placeholder((8,), "B", "int8")], kernel)
    s[kernel.i].split(kernel.i.j, factor=4)  # a split
    s[kernel.u].unroll(kernel.u.u)  # an unrolling
    s[kernel.r].pipeline(kernel.r.d, 2)  # a pipelining
    return s
