"""One run whose build stage has been started on a flavor, `main`, of the test's own steps."""


class Trial:
    def __init__(self, kata, *steps, stages="build", twice=False, **fields):
        """With `twice`, the flavor is the step `work` two times over, as `red` and `green`."""
        self.kata = kata
        kata.define("main", *(steps or [{"type": "work"}]), **fields)
        if twice:
            file = ".kata/flavors/build.main.json"
            refs = [{"stepName": name, "stepType": "work"} for name in ("red", "green")]
            kata.write(file, kata.read(file) | {"steps": refs})
        [self.id] = kata.start(stages=stages)
        self.path = f".kata/runs/{self.id}"
        self.do("stage start", "--flavor", "main")

    def do(self, command, *args):
        return self.kata.json(*command.split(), self.id, *args)

    def refused(self, command, *args, code=3):
        return self.kata.error(*command.split(), self.id, *args, code=code)

    def unmet(self, command="step complete", *args):
        return [condition["type"] for condition in self.refused(command, *args)["unmet"]]

    def record(self, name, content="Text.\n", *args):
        return self.do("artifact record", "--file", self.kata.write(name, content), *args)

    def decide(self, confidence, *args):
        return self.do("decision record", "--type", "library", "--selected", "a", "--confidence", confidence, *args)

    def add_flavor(self, *args, **fields):
        """Select a second flavor, `other`, of one step, `extra`."""
        self.kata.define("other", {"type": "extra"}, **fields)
        return self.do("stage start", "--flavor", "other", *args)

    def select(self, *names):
        """Make this a run of the TypeScript kata, which has no events, and selects names without giving them state."""
        self.kata.write(f"{self.path}/stages/build/state.json", self.stage | {"selectedFlavors": names})
        self.kata.make_old(self.id)

    def configure(self, **sections):
        self.kata.write(".kata/config.json", self.kata.read(".kata/config.json") | sections)

    def approve(self):
        [waiting] = self.gates
        return self.kata.json("approve", waiting, "--run", self.id)

    @property
    def stage(self):
        return self.kata.read(f"{self.path}/stages/build/state.json")

    @property
    def steps(self):
        return self.kata.read(f"{self.path}/stages/build/flavors/main/state.json")["steps"]

    @property
    def gates(self):
        return [gate["gateId"] for gate in self.kata.json("gate", "list", "--run", self.id)]

    @property
    def bypasses(self):
        return [(bypass["kind"], bypass["reason"]) for bypass in self.do("run status")["bypasses"]]


def work(*, entry=None, exit=None, **fields):
    gates = {key: gate for key, gate in (("entryGate", entry), ("exitGate", exit)) if gate}
    return {"type": "work", **gates, **fields}


FORCE = ("--force", "--reason", "Known fault")
