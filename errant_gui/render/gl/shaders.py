"""Shaders in GLSL 120, vispy's limit on macOS: no instancing, wide lines or geometry stage."""

from errant_gui.render.scene import EDGE_SOFTNESS, LINE_OCCLUSION

_TO_CLIP_FUNCTION = """
uniform vec2 u_size;
vec4 to_clip(vec2 pixel) {
    return vec4(2.0 * pixel.x / u_size.x - 1.0, 1.0 - 2.0 * pixel.y / u_size.y, 0.0, 1.0);
}
"""

QUAD_VERTEX = (
    _TO_CLIP_FUNCTION
    + """
attribute vec4 a_position;  // xy: pixel position; zw: texture coordinate
attribute vec3 a_tone;      // brightness, saturation, PanelContent value
varying vec2 v_texture;
varying vec3 v_tone;
void main() {
    v_texture = a_position.zw;
    v_tone = a_tone;
    gl_Position = to_clip(a_position.xy);
}
"""
)

_APPLY_TONE_FUNCTION = """
vec3 apply_tone(vec3 color, vec2 tone) {
    return mix(vec3(dot(color, vec3(0.2126, 0.7152, 0.0722))), color, tone.y) * tone.x;
}
"""

QUAD_FRAGMENT = (
    _APPLY_TONE_FUNCTION
    + """
uniform sampler2D u_texture;
uniform float u_linear;  // 1 if the target holds linear light
varying vec2 v_texture;
varying vec3 v_tone;
void main() {
    vec4 color = texture2D(u_texture, v_texture);
    vec3 encoded = apply_tone(color.rgb, v_tone.xy);
    gl_FragColor = vec4(u_linear > 0.5 ? encoded * encoded : encoded, color.a);
}
"""
)

ENCODE_FRAGMENT = """
uniform sampler2D u_texture;  // linear light, bottom row first
varying vec2 v_texture;
void main() {
    vec3 light = texture2D(u_texture, vec2(v_texture.x, 1.0 - v_texture.y)).rgb;
    gl_FragColor = vec4(sqrt(clamp(light, 0.0, 1.0)), 1.0);
}
"""

RIBBON_VERTEX = (
    _TO_CLIP_FUNCTION
    + """
attribute vec4 a_position;  // xy: pixel position; z: signed offset from the center; w: half-width
attribute vec4 a_color;
uniform float u_linear;
varying vec2 v_profile;
varying vec4 v_color;
void main() {
    v_profile = a_position.zw;
    v_color = u_linear > 0.5 ? a_color * vec4(a_color.rgb, sqrt(a_color.a)) : a_color;
    gl_Position = to_clip(a_position.xy);
}
"""
)

# render/software/kernels.py implements the same computation.
RIBBON_FRAGMENT = (
    f"const float SOFTNESS = {EDGE_SOFTNESS}, OCCLUSION = {LINE_OCCLUSION};"
    + """
uniform float u_linear;
varying vec2 v_profile;
varying vec4 v_color;
void main() {
    // Antialiased coverage, which is also correct for lines narrower than one pixel.
    float offset = abs(v_profile.x);
    float coverage = smoothstep(-SOFTNESS, SOFTNESS, v_profile.y - offset)
                   - smoothstep(-SOFTNESS, SOFTNESS, -v_profile.y - offset);
    // Without linear light, thin diagonal lines need partial gamma compensation.
    float intensity = v_color.a * pow(max(coverage, 0.0), u_linear > 0.5 ? 1.0 : 0.75);
    gl_FragColor = vec4(v_color.rgb * intensity, OCCLUSION * intensity);
}
"""
)

INSET_FRAGMENT = """
uniform sampler2D u_texture;  // the rendered scene, bottom row first
uniform sampler2D u_tone_map; // Warp.compute_tone_map
uniform sampler2D u_lookup;   // Warp.compute_lookup
uniform vec2 u_lookup_transform;  // scale and offset from a position to a coordinate of u_lookup
uniform mat3 u_unwarp;        // homography from the rectangle to the scene, both normalized
uniform vec2 u_lift;          // x: black level in linear light; y: gamma
uniform vec2 u_opacity;       // x: color multiplier; y: output alpha
varying vec2 v_texture;
varying vec3 v_tone;
void main() {
    // The perspective division must be per fragment to keep straight lines straight.
    vec3 projected = u_unwarp * vec3(v_texture, 1.0);
    vec2 position = projected.xy / projected.z;
    vec4 offsets = texture2D(u_lookup, position * u_lookup_transform.x + u_lookup_transform.y);
    vec2 uv = position + offsets.xy;
    vec2 source = position + offsets.zw;
    vec2 inside = clamp(0.5 + min(uv, 1.0 - uv) / max(fwidth(uv), 1e-9), 0.0, 1.0);
    float coverage = projected.z > 0.0 ? inside.x * inside.y : 0.0;
    vec3 color = texture2D(u_texture, vec2(source.x, 1.0 - source.y)).rgb;
    vec2 tone = texture2D(u_tone_map, uv).rg;
    if (u_lift.x > 0.0) {
        vec3 light = mix(pow(color, vec3(u_lift.y)), vec3(1.0), u_lift.x);
        color = mix(color, pow(light, vec3(1.0 / u_lift.y)), tone.y);
    }
    color *= tone.x;
    gl_FragColor = coverage * vec4(color * u_opacity.x, u_opacity.y);
}
"""

INTERPOLATION_FRAGMENT = (
    _APPLY_TONE_FUNCTION
    + """
uniform sampler2D u_texture;  // the first frame
uniform sampler2D u_second;   // the second frame
uniform sampler2D u_field;    // xy: motion as fractions of the image size; z: blend
uniform vec2 u_frame_size;    // size of both frames, in pixels
uniform float u_time;
uniform float u_extrapolate;  // 1 if the motion is extrapolated from the first frame
uniform float u_max_speed;    // in pixels
varying vec2 v_texture;
varying vec3 v_tone;

// Keys' cubic weights (a = -0.75) of the four pixels around the fractional offset f.
vec4 cubic_weights(float f) {
    vec4 d = vec4(1.0 + f, f, 1.0 - f, 2.0 - f);
    vec4 near = (1.25 * d - 2.25) * d * d + 1.0;
    vec4 far = ((-0.75 * d + 3.75) * d - 6.0) * d + 3.0;
    return vec4(far.x, near.yz, far.w);
}

// Uses 16 unfiltered reads. 9 bilinear reads would suffice, but have only 8-bit weights.
vec3 sample_bicubic(sampler2D frame, vec2 uv) {
    vec2 pixel = uv * u_frame_size - 0.5;
    vec2 base = floor(pixel);
    vec4 weights_x = cubic_weights(pixel.x - base.x);
    vec4 weights_y = cubic_weights(pixel.y - base.y);
    vec4 x = (base.x + vec4(-0.5, 0.5, 1.5, 2.5)) / u_frame_size.x;
    vec4 y = (base.y + vec4(-0.5, 0.5, 1.5, 2.5)) / u_frame_size.y;
    vec3 total = vec3(0.0);
    for (int row = 0; row < 4; row++) {
        for (int column = 0; column < 4; column++) {
            vec3 texel = texture2D(frame, vec2(x[column], y[row])).rgb;
            total += texel * weights_x[column] * weights_y[row];
        }
    }
    return clamp(total, 0.0, 1.0);
}

// Hue encodes the direction, and brightness the speed.
vec3 motion_to_color(vec2 motion) {
    float angle = atan(motion.y, motion.x + 1e-9);
    vec3 hue = 0.6 + 0.4 * cos(angle + vec3(0.0, -2.094, 2.094));
    return mix(vec3(0.06), hue, pow(min(length(motion) / u_max_speed, 1.0), 0.7));
}

void main() {
    vec3 field = texture2D(u_field, v_texture).xyz;
    int content = int(v_tone.z + 0.5);  // a value of render.scene.PanelContent
    vec3 color = vec3(0.95);            // DIVIDER
    if (content <= 1) {                 // ORIGINAL or INTERPOLATED
        float t = content == 1 ? u_time : 0.0;
        float second_weight = t * field.z / max(t * field.z + (1.0 - t) * (1.0 - field.z), 1e-9);
        vec2 second_offset = (1.0 - t) * field.xy;
        if (u_extrapolate > 0.5) {  // Only an ORIGINAL panel shows the second frame.
            second_weight = float(content == 0);
            second_offset = vec2(0.0);
        }
        vec3 first_color = sample_bicubic(u_texture, v_texture - t * field.xy);
        vec3 second_color = sample_bicubic(u_second, v_texture + second_offset);
        color = mix(first_color, second_color, second_weight);
    }
    else if (content == 2) {  // MOTION, with a circular legend in the corner
        float short_side = min(u_frame_size.x, u_frame_size.y);
        vec2 legend = (v_texture - 1.0) * u_frame_size / short_side / 0.1 + 1.4;
        vec2 motion = length(legend) < 1.0 ? legend * u_max_speed : field.xy * u_frame_size;
        color = motion_to_color(motion);
    }
    else if (content == 3) {  // BLEND
        vec3 frame_color = field.z < 0.5 ? vec3(0.3, 0.7, 1.0) : vec3(1.0, 0.64, 0.12);
        color = mix(vec3(0.06), frame_color, abs(2.0 * field.z - 1.0));
    }
    gl_FragColor = vec4(apply_tone(color, v_tone.xy), 1.0);
}
"""
)
