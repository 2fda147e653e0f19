"""`World.skip`: its arguments, and its entry in a log. `nca.skip` does the jump."""

from typing import TYPE_CHECKING, Any

from nca.game.core import Core
from nca.game.interrupts import Hold
from nca.game.log import Log
from solvers.errors import Error, real_number, whole_number

if TYPE_CHECKING:
    from solvers.skip.conduction import Conduction, Faces

MAX_TICKS = 10**10  # 21 game years
TOLERANCE = 0.01


def skip(
    core: Core, log: Log | None, ticks: Any, method: Any, tolerance: Any, model: Any, recorded: Any
) -> None:
    """Nothing changes until all is worked out, so a signal waits only for the solve in hand."""
    with Hold() as hold:
        from nca.skip import methods
        from nca.skip.jump import jump

        ticks, name = whole_number("ticks", ticks, 0, MAX_TICKS), methods.method_named(method)
        tolerance = real_number("tolerance", tolerance, 0.001, 0.5)
        if name != "operator" and not (model is None and recorded is None):
            raise Error(f'a model or a recorded answer needs method="operator", not "{name}"')
        if name == "operator" and recorded is None:
            model = methods.model_from(model)
        began, entry = core.records.tick, {"method": name, "tolerance": tolerance}

        def propose(problem: "Conduction", faces: "Faces") -> methods.Answer:
            if name != "operator":
                return methods.by_solver(name, problem, faces, ticks, tolerance, hold.release)
            # Its floats differ between machines, so it goes through the text that a log keeps.
            entry["recorded"] = recorded
            if recorded is None:
                answer = methods.by_operator(model, core.setup.device, problem, ticks)
                entry["recorded"] = answer.text()
            return methods.Answer.read(entry["recorded"], problem)

        if ticks:
            jump(core, ticks, propose)
            if log:
                log.note(began, "skip", [ticks], entry)
                log.end = core.records.tick
