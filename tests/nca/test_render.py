"""What a picture shows of loose matter."""

import numpy as np
import pytest

import nca
from nca import render
from tests.support.layouts import canvas, world_of

SCALE, AIR = 6, (0xDC, 0xEB, 0xF5)


def cloud(material, share, **options):
    """Matter that hangs in mid air, in rows 2 to 11."""
    world, where = world_of(canvas(16, 20), "reference", **options), np.zeros((16, 20), bool)
    where[2:12] = True
    world.add(where, material, share * world.materials[material].density)
    return world


def inside(image):
    return image[3 * SCALE : 11 * SCALE].astype(int)


def is_sand(image):
    return image[..., 0] - image[..., 2].astype(int) > 60


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_falling_sand_is_separate_grains_about_as_dense_as_it_is(share):
    image = inside(cloud("sand", share).picture(SCALE))
    assert (is_sand(image) | (image == AIR).all(axis=2)).all()  # no haze
    assert share < is_sand(image).mean() < share + 0.15


def test_loose_grains_fall_with_the_tick_and_a_heap_lies_still():
    world = cloud("sand", 0.3)
    world.add(np.arange(20), 15, "sand", 1600)
    world.add(np.arange(20), 14, "sand", 800)
    first, later = (render.picture(world.state(), SCALE, tick=tick) for tick in (0, 1))
    assert (first[12 * SCALE :] == later[12 * SCALE :]).all()
    assert is_sand(first[12 * SCALE :]).sum(axis=0) == pytest.approx(1.5 * SCALE, abs=1)
    grains, moved = is_sand(inside(first)), is_sand(inside(later))
    alike = {rows: (np.roll(grains, rows, 0) == moved).mean() for rows in range(-4, 5)}
    assert max(alike, key=alike.get) == 2


def test_part_of_a_map_has_the_grains_that_the_whole_has_there():
    state = cloud("sand", 0.3).state()
    part = render.picture(state.cropped(slice(3, 11), slice(5, 15)), SCALE, (5, 3), 7)
    whole = render.picture(state, SCALE, tick=7)[3 * SCALE : 11 * SCALE, 5 * SCALE : 15 * SCALE]
    assert (part[:-SCALE] == whole[:-SCALE]).all()  # its last row may lie on something


@pytest.mark.parametrize("physics", ["inertial", "top_down"])
@pytest.mark.parametrize(("symbol", "speed", "foams"), [("~", 9, 1), ("~", 0, 0), ("o", 9, 0)])
def test_fast_water_foams_and_neither_still_water_nor_oil_does(physics, symbol, speed, foams):
    grid = canvas(10, 30)
    grid[5:] = symbol
    world = world_of(grid, "reference", physics=physics)
    kg = world.mass("water") + world.mass("oil")
    world.push(grid == symbol, speed * kg, 0)
    top = world.picture(SCALE)[5 * SCALE + 3 : 7 * SCALE]
    assert ((top.min(axis=2) > 140).mean() > 0.05) == foams


@pytest.mark.parametrize("physics", ["classic", "top_down"])
def test_air_that_heat_has_thinned_does_not_look_like_a_vacuum(physics):
    def picture(kelvin, share):
        world = world_of(canvas(3, 3), "reference", physics=physics, temperature=kelvin)
        world.remove(~world.solid(), "air", (1 - share) * world.mass("air")[0, 0])
        return world.picture(1).astype(int)

    assert abs(picture(2931.5, 0.1) - picture(293.15, 1)).max() <= 1
    assert (picture(293.15, 0.1) < picture(293.15, 1) - 20).all()


def is_flame(image):
    red, _, blue = np.moveaxis(image.astype(int), 2, 0)
    return (red > 200) & (red - blue > 140)


@pytest.mark.parametrize("physics", ["classic", "top_down"])
def test_flames_flicker_and_rise_only_in_a_side_view_and_light_the_rock(physics):
    grid = canvas(21, 21)
    grid[:, 12] = "#"
    world = world_of(grid, "reference", physics=physics, fire=True)
    world.build(10, 10, "wood")
    cold = world.picture(SCALE)
    world.ignite(10, 10)
    world.step(2)
    frames = [render.picture(world.state(), SCALE, tick=tick) for tick in range(0, 60, 5)]
    flames = np.array([is_flame(x) for x in frames])
    _, ys, xs = np.nonzero(flames) + np.array(0.5)
    assert not is_flame(cold).any() and (flames[0] != flames[1]).any()
    assert xs.mean() / SCALE == pytest.approx(10.5, abs=0.3)
    assert (10.5 - ys.mean() / SCALE > 0.8) == (physics == "classic")
    warmer = (frames[0].astype(int) - cold)[:, 12 * SCALE + 2, 0]
    assert warmer[9 * SCALE] > 3 and warmer[-1] == 0


@pytest.mark.parametrize("physics", ["classic", "top_down"])
def test_smoke_dims_the_more_the_thicker_it_is(physics):
    world = world_of(canvas(4, 4), "reference", physics=physics, fire=True)
    seen = [world.picture(SCALE).mean()]
    for _ in range(2):
        world.add(~world.solid(), "smoke", 0.1 * world.materials.volume)
        seen.append(world.picture(SCALE).mean())
    assert seen[0] > 1.1 * seen[1] and seen[1] > 1.03 * seen[2]


def test_the_velocity_overlays_arrows_point_the_way_of_the_flow():
    flow = np.zeros((2, 8, 8))
    flow[0, :4], flow[1, 4:, :4] = 3, -3
    lines = nca.overlays.arrows(flow, 5)
    ways = lines[:, 1] - lines[:, 0]
    assert np.sign(ways).tolist() == [[1, 0], [1, 0], [0, -1]]
    assert (lines[:, :2].mean(axis=1) == [[2.5, 2.5], [6.5, 2.5], [2.5, 6.5]]).all()
