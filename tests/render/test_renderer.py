from dataclasses import replace

import cv2
import numpy as np
import pytest

from errant_gui.installation.venue.model import Venue
from errant_gui.render.ribbons import RibbonBuffer
from errant_gui.render.scene import BLACK, Caption, ImagePanel, Rect, Scene, SceneInset
from errant_gui.render.software import kernels
from errant_gui.render.software.renderer import SoftwareRenderer
from errant_gui.render.warp import Warp, apply_homography
from tests.support import synthetic_films

SIZE = 320, 200
CANVAS_RECT = Rect(0, 0, *SIZE)


def render_offscreen(scene, use_software=False):
    from errant_gui.render.gl.offscreen import OffscreenRenderer
    from errant_gui.render.qt.application import ensure_qt_application
    from errant_gui.render.qt.text_atlas import build_text_atlas

    ensure_qt_application()
    with OffscreenRenderer(scene.size, build_text_atlas, use_software) as renderer:
        return renderer.render_rgb(scene)


def create_ribbons(*line_styles):
    """Return the vertices of arcs in every direction, some of which extend outside their tile."""
    ribbon_buffer = RibbonBuffer()
    rng = np.random.default_rng(0)
    ages = np.linspace(0, 1, 30, dtype=np.float32)
    for rect, color, width in line_styles:
        angles = rng.uniform(0, 7, 25) + rng.uniform(-3, 3, 25) * ages[:, None]
        steps = 14 * np.dstack([np.cos(angles), np.sin(angles)])
        points = (rng.uniform(0, 1, (25, 2)) * (960, 600) + steps.cumsum(0)).astype(np.float32)
        ribbon_buffer.add_lines(points, ages, (960, 600), rect, CANVAS_RECT, color, width, 1.0)
    return ribbon_buffer.take_vertices()


def create_complex_scene():
    panels = (
        ImagePanel(Rect(4, 6, 256, 100), 0.5, 0.3, source_rect=Rect(0, 0, 1, 100 / 256)),
        ImagePanel(Rect(150.3, 90.6, 200, 150), visible_x_range=(0.1, 0.9)),
    )
    vertices = create_ribbons(
        (panels[0].rect, (1, 0.6, 0.1), 1.0), (CANVAS_RECT, (0.3, 0.7, 1), 4.0)
    )
    captions = (Caption(Rect(10, 150, 130, 22), "Upward 俠", "#ffffff", 14),)
    return Scene(
        SIZE, synthetic_films.create_texture(1, (150, 110, 90)), panels, vertices, captions
    )


def create_single_panel_scene(image):
    return Scene(SIZE, image, (ImagePanel(CANVAS_RECT),))


@pytest.mark.parametrize("has_translucent_inset", [False, True])
def test_software_renderer_matches_shaders(run_in_subprocess, has_translucent_inset):
    scene = create_complex_scene()
    if has_translucent_inset:
        inset_scene = Scene((100, 80), ribbons=scene.ribbons, background=(0.5, 0, 0))
        scene = replace(
            scene, insets=(SceneInset(inset_scene, Rect(30, 20, 100, 80), opacity=0.6),)
        )
    shader_image, software_image = (
        run_in_subprocess(render_offscreen, scene, use_software) for use_software in (False, True)
    )
    image_without_ribbons = run_in_subprocess(
        render_offscreen, replace(scene, ribbons=scene.ribbons[:0])
    )
    assert cv2.PSNR(shader_image, image_without_ribbons) < 26
    assert 42 < cv2.PSNR(shader_image, software_image) < 100


def test_software_image_is_copied_upright_to_each_viewport(run_in_subprocess):
    scene = create_complex_scene()
    # The scaled inset makes OpenGL composite the two software images.
    insets = SceneInset(scene, Rect(5, 10, *SIZE)), SceneInset(scene, Rect(330, 20, 160, 100))
    image = run_in_subprocess(render_offscreen, Scene((500, 230), insets=insets), True)
    expected = run_in_subprocess(render_offscreen, scene, True)
    np.testing.assert_array_equal(image[10:210, 5:325], expected)
    assert cv2.PSNR(image[20:120, 330:490], cv2.resize(expected, (160, 100))) > 45
    assert (image[210:] == image[0, 0]).all()


def test_linear_scene_matches_in_both_renderers_and_adds_light(run_in_subprocess):
    scene = replace(create_complex_scene(), is_linear=True)
    nested_scene = Scene((400, 220), insets=(SceneInset(scene, Rect(30, 10, *SIZE)),))
    shader_image, software_image = (
        run_in_subprocess(render_offscreen, nested_scene, use_software)
        for use_software in (False, True)
    )
    assert 40 < cv2.PSNR(shader_image, software_image) < 100

    faint_ribbons = create_ribbons((CANVAS_RECT, (1, 1, 1), 4.0)) * np.float32([1] * 7 + [0.15])
    single, double = (
        SoftwareRenderer(lambda captions: None)
        .render_rgba(
            Scene(
                SIZE, ribbons=np.tile(faint_ribbons, (count, 1)), background=BLACK, is_linear=True
            )
        )[..., 0]
        .sum()
        for count in (1, 2)
    )
    assert double / single == pytest.approx(2**0.5, rel=0.03), (
        "twice the light, not twice the level"
    )


@pytest.mark.parametrize("is_linear", [False, True])
def test_draw_ribbons_stays_in_region_and_resets_transmittance(is_linear):
    canvas = np.zeros((80, 90), np.uint32)
    transmittance = kernels.create_transmittance_buffer(50, 61)
    kernels.draw_ribbons(
        create_complex_scene().ribbons - np.float32([40, 40, 0, 0, 0, 0, 0, 0]),
        canvas,
        10,
        20,
        transmittance,
        is_linear,
    )
    assert (canvas[20:70, 10:71] & 0xFFFFFF).any()
    canvas[20:70, 10:71] = 0
    assert not canvas.any()
    assert (transmittance == 1).all()


def test_keystone_applies_homography_with_black_border(run_in_subprocess):
    warp = Warp(((0.1, 0.3), (0.95, 0.02), (0.9, 0.97), (0.15, 0.7)))
    dots = np.array([(x, y) for x in range(40, 320, 60) for y in (30, 100, 170)])
    image = np.full((*SIZE[::-1], 3), 40, np.uint8)
    for x, y in dots:
        image[y - 3 : y + 3, x - 3 : x + 3] = 255
    warped = run_in_subprocess(render_offscreen, create_single_panel_scene(image).apply_warp(warp))[
        ..., 0
    ]
    centroids = cv2.connectedComponentsWithStats((warped > 140).astype(np.uint8))[3][1:] + 0.5
    expected = apply_homography(warp.homography, dots / SIZE) * SIZE
    assert np.linalg.norm(centroids[:, None] - expected, axis=2).min(axis=0).max() < 0.7
    assert (warped[5, 5], warped[-5, 5], warped[100, 290]) == (0, 0, 40)


@pytest.mark.parametrize("use_software", [False, True])
def test_edge_blends_sum_to_one_in_linear_light(run_in_subprocess, use_software):
    venue = Venue(image_width=4, gap=-1)
    vertices = create_ribbons((Rect(0, 0, 320, 60), (1, 0, 0), 2.0))
    white_scene = Scene(SIZE, ribbons=vertices, background=(1, 1, 1))
    left, right = (
        run_in_subprocess(
            render_offscreen, white_scene.apply_warp(venue.get_warp(side)), use_software
        )
        for side in (0, 1)
    )
    luminance = (left[150, 240:, 1] / 255) ** 2.2 + (right[150, :80, 1] / 255) ** 2.2
    np.testing.assert_allclose(luminance, 1, atol=0.01)
    assert left[:60, :240, 1].min() < 200 < left[60:, :240].min(), "the image must not be flipped"


def test_long_multiline_caption_is_scaled_to_fit_rect(run_in_subprocess):
    box = Rect(60, 40, 200, 120)
    caption = Caption(
        box, "<b>Heading</b>\n" + "many words " * 60, "#ffffff", 20, is_multiline=True
    )
    rows, columns = run_in_subprocess(
        render_offscreen, Scene(SIZE, captions=(caption,), background=BLACK)
    )[..., 0].nonzero()
    assert 40 <= rows.min() < 65 < 135 < rows.max() <= 160
    assert 60 <= columns.min() < 80 < 240 < columns.max() <= 260
