"""OpenGL scene renderer, which uses three draw calls for any number of tiles."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from vispy import gloo
from vispy.gloo import gl

from errant_gui.core.types import ImageArray, Size
from errant_gui.render.gl import shaders
from errant_gui.render.gl.context import is_software_opengl
from errant_gui.render.gl.image_blitter import ImageBlitter
from errant_gui.render.scene import (
    FrameInterpolation,
    ImagePanel,
    Rect,
    Scene,
    SceneInset,
    TextAtlasBuilder,
)
from errant_gui.render.warp import LOOKUP_AXIS, Warp
lazy from errant_gui.render.software.renderer import SoftwareRenderer

_QUAD_VERTEX_DTYPE = np.dtype([("a_position", np.float32, 4), ("a_tone", np.float32, 3)])
_RIBBON_VERTEX_DTYPE = np.dtype([("a_position", np.float32, 4), ("a_color", np.float32, 4)])
_QUAD_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 0), (1, 1), (0, 1)], np.float32)
_ZERO_FIELD = np.array([[[0, 0, 0.5, 0]]], np.float32)


Quad = tuple[Rect, Rect, float, float, float]
"""Destination rectangle, texture rectangle, brightness, saturation and `PanelContent` value."""


def _to_quad(panel: ImagePanel) -> Quad:
    left, right = panel.visible_x_range
    destination, source = (
        Rect(rect.x + left * rect.width, rect.y, (right - left) * rect.width, rect.height)
        for rect in (panel.rect, panel.source_rect)
    )
    return destination, source, panel.brightness, panel.saturation, panel.content


class _ImageUploader:
    """Uploads RGB as RGBA. GPUs have no 24-bit textures, and OpenCV converts faster than Mesa."""

    def __init__(self, texture: gloo.Texture2D) -> None:
        self._texture = texture
        self._rgba: ImageArray | None = None

    def upload_image(self, image: ImageArray) -> None:
        if image.shape[2:] == (3,):
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA, self._rgba), np.uint8)
            self._rgba = image
        self._texture.set_data(image)


class _QuadProgram:
    """Shader program that draws rectangles from one texture."""

    def __init__(self, fragment_shader: str = shaders.QUAD_FRAGMENT) -> None:
        self.program = gloo.Program(shaders.QUAD_VERTEX, fragment_shader)
        self.texture = gloo.Texture2D((1, 1, 4), interpolation="linear")
        self.uploader = _ImageUploader(self.texture)
        self.program["u_texture"] = self.texture
        self._vertex_buffer = gloo.VertexBuffer(np.zeros(6, _QUAD_VERTEX_DTYPE))

    def set_quads(self, quads: Sequence[Quad]) -> None:
        rows = np.array(
            [
                (*vars(destination).values(), *vars(source).values(), *attributes)
                for destination, source, *attributes in quads
            ]
        )
        rows = rows[:, None].repeat(len(_QUAD_CORNERS), axis=1)
        positions = rows[..., 0:2] + _QUAD_CORNERS * rows[..., 2:4]
        texture_coordinates = rows[..., 4:6] + _QUAD_CORNERS * rows[..., 6:8]
        vertices = np.concatenate(
            [positions, texture_coordinates, rows[..., 8:]], axis=2, dtype=np.float32
        )
        self._vertex_buffer.set_data(vertices.reshape(-1).view(_QUAD_VERTEX_DTYPE))
        self.program.bind(self._vertex_buffer)


class _InterpolationProgram(_QuadProgram):
    """Shader program that draws rectangles by sampling two frames through a voxel-flow field."""

    def __init__(self) -> None:
        super().__init__(shaders.INTERPOLATION_FRAGMENT)
        self.texture.interpolation = "nearest"
        second_texture = gloo.Texture2D((1, 1, 3), interpolation="nearest")
        self._second_uploader = _ImageUploader(second_texture)
        self._field_texture = gloo.Texture2D(
            _ZERO_FIELD, interpolation="linear", internalformat="rgba32f"
        )
        self.program["u_second"] = second_texture
        self.program["u_field"] = self._field_texture

    def set_interpolation(
        self, interpolation: FrameInterpolation, previous: FrameInterpolation | None
    ) -> None:
        size = interpolation.second_image.shape[1::-1]
        if previous is None or interpolation.second_image is not previous.second_image:
            self._second_uploader.upload_image(interpolation.second_image)
            self.program["u_frame_size"] = size
        if previous is None or interpolation.field is not previous.field:
            field = _ZERO_FIELD if interpolation.field is None else interpolation.field
            self._field_texture.set_data(field)
            self.program["u_max_speed"] = max(float(np.abs(field[..., :2] * size).max()), 1.0)
        self.program["u_time"] = interpolation.time
        self.program["u_extrapolate"] = float(interpolation.is_extrapolated)


class _InsetProgram(_QuadProgram):
    """Shader program that renders a scene to a texture, and draws the texture through a warp."""

    def __init__(self) -> None:
        super().__init__(shaders.INSET_FRAGMENT)
        self._framebuffer = gloo.FrameBuffer(self.texture)
        self._tone_texture, self._lookup_texture = (
            gloo.Texture2D(_ZERO_FIELD, interpolation="linear", internalformat="rgba32f")
            for _ in range(2)
        )
        self.program["u_tone_map"] = self._tone_texture
        self.program["u_lookup"] = self._lookup_texture
        scale = 1 / ((LOOKUP_AXIS[1] - LOOKUP_AXIS[0]) * len(LOOKUP_AXIS))
        self.program["u_lookup_transform"] = scale, 0.5 / len(LOOKUP_AXIS) - LOOKUP_AXIS[0] * scale
        self._uploaded_geometry: tuple[Warp, Size] | None = None

    def draw(self, inset: SceneInset, renderer: SceneRenderer, size: Size, viewport: Rect) -> None:
        width, height = inset.scene.size
        if self._uploaded_geometry != (inset.warp, inset.scene.size):
            self._uploaded_geometry = inset.warp, inset.scene.size
            self.texture.resize((height, width, 4))
            warp = inset.warp
            self._tone_texture.set_data(np.tile(warp.compute_tone_map((width, height)), 2))
            self._lookup_texture.set_data(warp.compute_lookup())
            self.program["u_lift"] = warp.black_lift**warp.gamma, warp.gamma
            self.program["u_unwarp"] = np.linalg.inv(inset.warp.homography).T
        if (image := renderer.try_render_in_software(inset.scene)) is not None:
            self.texture.set_data(cv2.flip(image, 0))
        else:
            with self._framebuffer:
                renderer.draw(inset.scene)
        _set_viewport(viewport)
        self.set_quads([(inset.rect, Rect(0, 0, 1, 1), 1, 1, 0)])
        _enable_blending()
        self.program["u_size"] = size
        self.program["u_opacity"] = inset.opacity, 0 if inset.is_additive else inset.opacity
        self.program.draw("triangles")


class _LinearLightProgram(_QuadProgram):
    """Floating-point framebuffer for linear light, and the shader program that encodes it."""

    def __init__(self) -> None:
        super().__init__(shaders.ENCODE_FRAGMENT)
        self.texture.interpolation = "nearest"
        self.framebuffer = gloo.FrameBuffer(self.texture)
        self.program["u_size"] = 1, 1
        self.set_quads([(Rect(0, 0, 1, 1), Rect(0, 0, 1, 1), 1, 1, 0)])
        self._size = 0, 0

    def resize(self, size: Size) -> None:
        if size != self._size:
            self._size = size
            self.texture.resize((size[1], size[0], 4), internalformat="rgba16f")


def _call_opengl(function_name: str, *arguments: object) -> None:
    """Queue a call, without the slow argument parsing of gloo's wrappers."""
    gloo.get_current_canvas().context.glir.command("FUNC", function_name, *arguments)


def _enable_blending() -> None:
    _call_opengl("glEnable", gl.GL_BLEND)
    _call_opengl("glBlendFuncSeparate", gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE)


def _set_viewport(viewport: Rect) -> None:
    box = [round(value) for value in vars(viewport).values()]
    gloo.set_viewport(*box)
    gloo.set_scissor(*box)
    _call_opengl("glEnable", gl.GL_SCISSOR_TEST)


def _to_viewport_rect(rect: Rect, size: Size, viewport: Rect) -> Rect:
    """Convert `rect` from scene pixels to OpenGL window coordinates, with y from the bottom."""
    scale_x = viewport.width / size[0]
    scale_y = viewport.height / size[1]
    left, right = (round(viewport.x + x * scale_x) for x in (rect.x, rect.x + rect.width))
    top, bottom = (
        round(viewport.y + (size[1] - y) * scale_y) for y in (rect.y, rect.y + rect.height)
    )
    return Rect(left, bottom, right - left, top - bottom)


def _has_ribbons(scene: Scene) -> bool:
    return bool(len(scene.ribbons)) or any(_has_ribbons(inset.scene) for inset in scene.insets)


class SceneRenderer:
    """Draws scenes into the current OpenGL context. Each context needs its own instance.

    `use_software` is whether OpenGL runs without a GPU. If None, the context is queried.
    """

    def __init__(self, build_atlas: TextAtlasBuilder, use_software: bool | None = None) -> None:
        self._build_atlas = build_atlas
        self._use_software = use_software
        self._copied_scene: Scene | None = None
        self._panel_program = _QuadProgram()
        self._interpolation_program = _InterpolationProgram()
        self._caption_program = _QuadProgram()
        self._caption_program.program["u_linear"] = 0.0
        self._ribbon_program = gloo.Program(shaders.RIBBON_VERTEX, shaders.RIBBON_FRAGMENT)
        self._ribbon_buffer = gloo.VertexBuffer(np.zeros(1, _RIBBON_VERTEX_DTYPE))
        self._uploaded_scene = Scene((0, 0))
        self._is_linear: bool | None = None
        self._inset_renderers: list[tuple[SceneRenderer, _InsetProgram]] = []

    @cached_property
    def _linear_program(self) -> _LinearLightProgram:
        return _LinearLightProgram()

    @cached_property
    def _blitter(self) -> ImageBlitter:
        return ImageBlitter()

    @cached_property
    def _software_renderer(self) -> SoftwareRenderer:
        return SoftwareRenderer(self._build_atlas)

    def try_render_in_software(self, scene: Scene) -> ImageArray | None:
        """Return `scene` as RGBA in a reused array if the CPU renderer is faster, else None."""
        if self._use_software is None:
            self._use_software = is_software_opengl()
        if self._use_software and _has_ribbons(scene) and self._software_renderer.can_render(scene):
            return self._software_renderer.render_rgba(scene)
        return None

    def _select_panel_program(self, scene: Scene) -> _QuadProgram:
        return self._interpolation_program if scene.interpolation else self._panel_program

    def _upload_scene(self, scene: Scene) -> None:
        previous = self._uploaded_scene
        self._uploaded_scene = scene
        panel_program = self._select_panel_program(scene)
        # If the previous scene used the other panel program, this one's data is stale.
        program_scene = (
            previous
            if panel_program is self._select_panel_program(previous)
            else Scene(previous.size)
        )
        if scene.image is not None and scene.image is not program_scene.image:
            panel_program.uploader.upload_image(scene.image)
        if scene.panels and scene.panels != program_scene.panels:
            panel_program.set_quads([_to_quad(panel) for panel in scene.panels])
        if scene.interpolation:
            self._interpolation_program.set_interpolation(
                scene.interpolation, program_scene.interpolation
            )
        if len(scene.ribbons) and scene.ribbons is not previous.ribbons:
            self._ribbon_buffer.set_data(scene.ribbons.reshape(-1).view(_RIBBON_VERTEX_DTYPE))
            self._ribbon_program.bind(self._ribbon_buffer)
        if scene.captions and scene.captions != previous.captions:
            atlas = self._build_atlas(scene.captions)
            self._caption_program.texture.set_data(atlas.image)
            self._caption_program.set_quads([(*region, 1, 1, 0) for region in atlas.regions])
        if scene.size != previous.size:
            self._ribbon_program["u_size"] = scene.size
            for quad_program in (
                self._panel_program,
                self._interpolation_program,
                self._caption_program,
            ):
                quad_program.program["u_size"] = scene.size

    def draw(self, scene: Scene, viewport: Rect | None = None) -> None:
        """Draw `scene` into `viewport` of the current framebuffer; by default, at its own size."""
        viewport = viewport or Rect(0, 0, *scene.size)
        if (
            scene is not self._copied_scene
            and (image := self.try_render_in_software(scene)) is not None
        ):
            self._copied_scene = scene
            self._blitter.set_image(image)
        if scene is self._copied_scene:
            _call_opengl("glDisable", gl.GL_SCISSOR_TEST)
            self._blitter.draw(viewport)
        else:
            _set_viewport(viewport)
            for capability in (gl.GL_BLEND, gl.GL_DEPTH_TEST, gl.GL_CULL_FACE):
                _call_opengl("glDisable", capability)
            self._draw_with_shaders(scene, viewport)
            _call_opengl("glDisable", gl.GL_SCISSOR_TEST)
        gloo.get_current_canvas().context.flush_commands()

    def _draw_panels_and_ribbons(self, scene: Scene, is_linear: bool) -> None:
        if is_linear != self._is_linear:
            self._is_linear = is_linear
            for program in (self._panel_program.program, self._ribbon_program):
                program["u_linear"] = float(is_linear)
        background = [channel ** (2 if is_linear else 1) for channel in scene.background]
        _call_opengl("glClearColor", *background, 1)
        _call_opengl("glClear", gl.GL_COLOR_BUFFER_BIT)
        if scene.image is not None and scene.panels:
            self._select_panel_program(scene).program.draw("triangles")
        _enable_blending()
        if len(scene.ribbons):
            self._ribbon_program.draw("triangle_strip")

    def _draw_with_shaders(self, scene: Scene, viewport: Rect) -> None:
        self._upload_scene(scene)
        if scene.is_linear and len(scene.ribbons):
            size = max(round(viewport.width), 1), max(round(viewport.height), 1)
            self._linear_program.resize(size)
            with self._linear_program.framebuffer:
                _set_viewport(Rect(0, 0, *size))
                self._draw_panels_and_ribbons(scene, is_linear=True)
            _set_viewport(viewport)
            self._linear_program.program.draw("triangles")
        else:
            self._draw_panels_and_ribbons(scene, is_linear=False)
        if scene.captions:
            self._caption_program.program.draw("triangles")
        while len(self._inset_renderers) < len(scene.insets):
            self._inset_renderers.append(
                (SceneRenderer(self._build_atlas, self._use_software), _InsetProgram())
            )
        for inset, (renderer, inset_program) in zip(
            scene.insets, self._inset_renderers, strict=False
        ):
            if inset.warp.is_identity and inset.opacity == 1 and not inset.is_additive:
                renderer.draw(inset.scene, _to_viewport_rect(inset.rect, scene.size, viewport))
            else:
                inset_program.draw(inset, renderer, scene.size, viewport)
