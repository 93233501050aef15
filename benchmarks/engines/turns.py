"""Single timings vary twofold, so contenders take turns, and every figure is a median over the turns."""

from statistics import median


class Turns:
    """`contenders` maps names to functions that return a cost."""

    def __init__(self, contenders, count):
        self.costs = [{name: run() for name, run in contenders.items()} for _ in range(count)]

    def cost(self, name):
        return median(turn[name] for turn in self.costs)

    def ratio(self, name, to):
        return median(turn[name] / turn[to] for turn in self.costs)
