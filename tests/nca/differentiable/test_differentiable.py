"""A rollout on floats has the values of a world, and the gradients of the integer rule."""

import numpy as np
import pytest
import torch

import nca
from nca.differentiable import checkpoints
from solvers.materials import shipped_materials

DAM = """
..........
~~~~......
~~~~......
~~~~~~~~~~
##########"""
LAKE = DAM.replace("~~~~......", "..........", 1).replace("~~~~......", "~~~~~~~~~~")
MIXED = """
::cc....oo
::cc....oo
::..~~..LL
====~~####"""
PHYSICS = ["classic", "inertial", "top_down"]
ci, slow = pytest.mark.ci, pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def world_of(text, physics="classic", engine="reference", **options):
    options = {"materials": shipped_materials().inert()} | options
    return nca.World.from_text(text, engine, physics=physics, **options)


def weighed(field):
    """One number for each world, in which every cell counts differently."""
    ys, xs = np.indices(field.shape[-2:])
    weights = np.sin(xs * 0.5 + ys * 0.3) + xs / 6
    return (field * (torch.tensor(weights) if torch.is_tensor(field) else weights)).sum((-2, -1))


def variable(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def error(found, right):
    return np.linalg.norm(np.asarray(found) - right) / np.linalg.norm(right)


@pytest.mark.parametrize("physics", PHYSICS)
@pytest.mark.parametrize("engine", ["reference", pytest.param("nca", marks=pytest.mark.ci)])
def test_its_values_are_those_of_the_world(engine, physics):
    kelvin = np.linspace(280, 340, 10) + np.zeros((4, 1))
    world = world_of(MIXED, physics, engine, temperature=kelvin)
    start, halfway = world.copy(), nca.Differentiable(world).rollout(1)
    end = halfway.rollout(2)
    world.step(3)
    for name in ("sand", "water", "oil", "lava", "air", "carbon_dioxide"):
        moved = abs(world.mass(name) - start.mass(name)).sum()
        assert abs(end.mass(name).numpy() - world.mass(name)).sum() < 0.02 * moved, name
        assert end.mass(name).sum().item() == pytest.approx(start.mass(name).sum(), rel=1e-12)
    assert error(end.mass("copper"), world.mass("copper")) < 1e-12 and not end.mass("ice").any()
    assert error(end.temperature().numpy() - kelvin, world.temperature() - kelvin) < 0.02
    assert error(end.velocity(), world.velocity()) < 0.05


def gradient_errors(world, engine, ticks):
    """In the water of wet cells and of dry ones, and in temperatures: against the rule's worlds."""
    kg, kelvin = variable(world.mass("water")), variable(world.temperature())
    own = nca.World.from_state(world.state(), engine)
    end = nca.Differentiable(own).rollout(ticks, mass={"water": kg}, temperature=kelvin)
    (by_mass,) = torch.autograd.grad(weighed(end.mass("water")), kg, retain_graph=True)
    (by_heat,) = torch.autograd.grad(weighed(end.temperature()), kelvin)

    def differences(edit, read, ys, xs):
        """Each world of the batch has one cell changed, but for the last."""
        batch = nca.Batch([world] * (len(xs) + 1))
        before = read(batch)[range(len(xs)), ys, xs]
        edit(batch, [*xs, 0], [*ys, 0], np.arange(len(batch)) < len(xs))
        change = read(batch)[range(len(xs)), ys, xs] - before
        batch.step(ticks)
        return (weighed(read(batch))[:-1] - weighed(read(batch))[-1]) / change

    def pour(batch, xs, ys, where):
        batch.add(xs, ys, "water", 2, world.temperature()[ys, xs], where=where)

    def warm(batch, xs, ys, where):
        joules = 0.02 * sum(world.mass(x) * y.specific_heat for x, y in world.materials.items())
        batch.add_heat(xs, ys, joules[ys, xs], where=where)

    cells = np.nonzero(~world.solid())
    right = differences(pour, lambda batch: batch.mass("water"), *cells)
    wet = world.mass("water")[cells] > 20
    dry = world.mass("water")[cells] == 0
    errors = [error(by_mass[cells][x], right[x]) if x.any() else 0 for x in (wet, dry)]
    cells = np.nonzero(np.ones(world.shape))
    return *errors, error(by_heat[cells], differences(warm, nca.Batch.temperature, *cells))


@ci
@pytest.mark.parametrize(
    ("engine", "physics"), [*(("reference", x) for x in PHYSICS), ("nca", "classic")]
)
@pytest.mark.parametrize("text", [DAM, LAKE], ids=["in_flood", "at_rest"])
def test_gradients_in_mass_and_temperature_are_the_rules_differences(text, engine, physics):
    world = world_of(text, physics, heat_speed=1e5)
    world.step(6)
    wet, dry, heat = gradient_errors(world, engine, 6)
    # The inertial rule's dead zones, and its drag on drops, bend its answer to as little as 2 kg.
    assert max(wet, dry) < (0.2 if physics == "inertial" else 0.04) and heat < 0.01


@ci
@pytest.mark.parametrize(
    "physics", ["classic", *(pytest.param(x, marks=slow) for x in PHYSICS[1:])]
)
def test_gradients_in_material_properties_are_the_rules_differences(physics):
    table = shipped_materials().inert()
    kelvin = np.linspace(280, 340, 10) + np.arange(4)[:, None]
    cases = [
        ("lava", "viscosity", lambda x: x.mass("lava")),
        ("oil", "density", lambda x: x.mass("oil")),
        ("sand", "angle_of_repose", lambda x: x.mass("sand")),
        ("carbon_dioxide", "molar_mass", lambda x: x.mass("air")),
        ("granite", "conductivity", lambda x: x.temperature()),
        ("copper", "specific_heat", lambda x: x.temperature()),
        ("water", "specific_heat", lambda x: x.temperature()),
    ]
    values = {}
    for name, field, _ in cases:
        values.setdefault(name, {})[field] = variable(float(table.rows[name][field]))
    world = world_of(MIXED, physics, temperature=kelvin)
    end = nca.Differentiable(world).rollout(4, materials=values)
    for name, field, read in cases:
        value, ends = values[name][field], []
        for factor in (1.1, 0.9):
            changed = table.changed({name: {field: value.item() * factor}})
            ends.append(world_of(MIXED, physics, temperature=kelvin, materials=changed))
            ends[-1].step(4)
        slopes = torch.tensor(read(ends[0]) - read(ends[1])) / (0.2 * value.item())
        # Seen from above, a gas's weight hardly matters, so the rule's own rounding shows.
        bound = 0.2 if (physics, name) == ("top_down", "carbon_dioxide") else 0.05
        (found,) = torch.autograd.grad(read(end), value, slopes, retain_graph=True)
        assert found / slopes.square().sum() == pytest.approx(1, abs=bound), (name, field)


@pytest.mark.parametrize("physics", ["classic", *(pytest.param(x, marks=ci) for x in PHYSICS[1:])])
def test_a_plug_passes_less_as_it_grows_solid_and_its_gradient_is_its_slope(physics):
    world, plug = world_of(DAM.replace("~" * 10, "~~~~......"), physics), torch.zeros(5, 10)
    plug[:4, 4] = 1
    shares = variable([0, 0.1999, 0.2, 0.2001, 0.6, 1])
    end = nca.Differentiable(world).rollout(3, solid={"brick": shares[:, None, None] * plug})
    beyond = end.mass("water")[:, :, 4:].sum((1, 2))
    beyond[2].backward()
    assert shares.grad[2].item() == pytest.approx((beyond[3] - beyond[1]).item() / 2e-4, rel=0.02)
    assert shares.grad.count_nonzero() == 1
    assert beyond[0] > beyond[2] > beyond[4] and beyond[5] == 0
    world.step(3)
    assert error(end.mass("water")[0].detach(), world.mass("water")) < 1e-3


def test_a_blend_of_solids_conducts_as_the_rule_does_with_a_material_of_those_layers():
    table, kelvin = shipped_materials().inert(), [[400, 300, 300]]
    share = variable(0.4)
    world = world_of("=#=", temperature=kelvin)
    end = nca.Differentiable(world).rollout(5, solid={"brick": share * torch.tensor([[0, 1, 0]])})
    end.temperature()[0, 2].backward()

    def far_end(share):
        parts = [(share, table["brick"]), (1 - share, table["granite"])]
        density = sum(s * x.density for s, x in parts)
        row = {
            "density": density,
            "specific_heat": sum(s * x.density * x.specific_heat for s, x in parts) / density,
            "conductivity": 1 / sum(s / x.conductivity for s, x in parts),
        }
        blend = world_of("=#=", temperature=kelvin, materials=table.changed({"granite": row}))
        blend.step(5)
        return blend.temperature()[0, 2] - 300

    assert end.temperature()[0, 2].item() - 300 == pytest.approx(far_end(0.4), rel=0.01)
    assert share.grad.item() == pytest.approx((far_end(0.45) - far_end(0.35)) / 0.1, rel=0.02)
    assert end.mass("brick")[0, 1].item() == pytest.approx(0.4 * table["brick"].density)


@ci
def test_few_checkpoints_give_the_gradient_that_all_do(monkeypatch):
    world, found = world_of("~~.\n~.=", temperature=[[300, 310, 320]] * 2), []
    for most in (checkpoints.KEPT_BYTES, 0):
        monkeypatch.setattr(checkpoints, "KEPT_BYTES", most)
        kelvin, viscosity, kept = variable(world.temperature()), variable(1.0), []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, k=kept: k.append(x) or x, lambda x: x
        ):
            end = nca.Differentiable(world).rollout(
                11, temperature=kelvin, materials={"water": {"viscosity": viscosity}}
            )
        weighed(end.temperature()).backward()
        found.append((kelvin.grad, viscosity.grad, sum(x.ndim == 4 for x in kept)))
    assert torch.equal(found[0][0], found[1][0]) and found[0][1] == found[1][1] != 0
    assert (found[0][2], found[1][2]) == (11, 4)


def test_a_new_material_goes_into_each_open_cell_at_its_temperature():
    world = world_of("._\n#=", temperature=[[350, 300], [280, 280]])
    kg = variable(5.0)
    end = nca.Differentiable(world).rollout(0, {"oil": kg})
    end.mass("oil").sum().backward()
    assert end.mass("oil").tolist() == [[5, 5], [0, 0]] and kg.grad == 2
    assert end.temperature().detach().numpy() == pytest.approx(world.temperature())


def test_it_warns_where_a_world_would_convert_and_converts_nothing():
    world = nca.World.from_text("~.", "reference")
    nca.Differentiable(world).rollout(1)
    with pytest.warns(UserWarning, match="converts nothing"):
        end = nca.Differentiable(world).rollout(2, temperature=400)
    assert not end.mass("steam").any()


@ci
def test_it_warns_of_a_flame_and_of_evaporation():
    burning = nca.World.from_text("..\noo", "reference", fire=True)
    burning.ignite(0, 1)
    for world in (burning, nca.World.from_text("..\n~~", "reference", evaporation=True)):
        with pytest.warns(UserWarning, match="converts nothing"):
            end = nca.Differentiable(world).rollout(2)
        assert not end.mass("steam").any()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"ticks": -1}, "ticks must be"),
        ({"mass": torch.ones(5, 10)}, "mass must be a dict"),
        ({"mass": {"water": -1}}, "the mass of water must be"),
        ({"mass": {"water": np.ones((5, 10))}}, "inside a solid, at x=0, y=4"),
        ({"mass": {"water": 1, "Water": 2}}, "one material twice"),
        ({"mass": {"granite": 1}}, "is a solid"),
        ({"temperature": torch.full((5, 10), torch.nan)}, "temperature must be .* not nan"),
        ({"temperature": torch.ones(10, 5)}, r"shape \(10, 5\)"),
        ({"temperature": "warm"}, "a number, an array or a tensor"),
        ({"temperature": torch.ones(2, 5, 10), "solid": {"ice": torch.ones(3, 5, 10)}}, "2 worlds"),
        ({"solid": {"brick": 0.6, "steel": 0.6}}, "add up to 1.2"),
        ({"solid": {"mesh_tile": 0.5}}, "that nothing passes"),
        ({"materials": {"water": {"viscocity": 1}}}, "did you mean 'viscosity'"),
        ({"materials": {"water": {"density": 0}}}, "the density of water must be"),
    ],
)
def test_wrong_input_is_named(given, words):
    with pytest.raises(nca.Error, match=words):
        nca.Differentiable(world_of(DAM)).rollout(**{"ticks": 1} | given)


def test_what_acts_between_ticks_is_refused():
    world = world_of(DAM)
    world.add_heater(1, 1, 100)
    with pytest.raises(nca.Error, match="not this world's heater"):
        nca.Differentiable(world)
