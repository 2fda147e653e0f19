"""Kernels are written once, in a plain part of WGSL, and translated here into GLSL and HLSL.

In that part, every declaration names its type, integers have a suffix, and a kernel is a function
`run(group, local)`. Bindings, atomics and the entry point are each language's own.
"""

import re
from typing import NamedTuple

from nca.printers.shaders.buffers import SIDE


class Language(NamedTuple):
    """What a shading language has of its own. `{numbers}` is the length of that array."""

    suffix: str
    entry: str
    head: str
    tail: str
    words: dict[str, str]  # what stands for each of WGSL's


_SCALARS = {"i32": "int", "u32": "uint", "f32": "float"}
# WGSL's select takes the value for false first.
_CHOOSE = "#define choose(no, yes, condition) ((condition) ? (yes) : (no))"

LANGUAGES = {
    "wgsl": Language(
        ".wgsl",
        "main",
        """\
@group(0) @binding(0) var<uniform> numbers: array<vec4i, {numbers}>;
@group(0) @binding(1) var<storage, read_write> state: array<u32>;
@group(0) @binding(2) var<storage, read_write> scratch: array<u32>;
@group(0) @binding(3) var<storage, read_write> tally: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> io: array<u32>;

fn tally_add(index: u32, word: u32) -> u32 { return atomicAdd(&tally[index], word); }
fn tally_or(index: u32, word: u32) { atomicOr(&tally[index], word); }""",
        f"""\
@compute @workgroup_size({SIDE}, {SIDE})
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {{
    run(group, local);
}}""",
        {},
    ),
    "glsl": Language(
        ".glsl",
        "main",
        f"""\
#[compute]
#version 450

layout(local_size_x = {SIDE}, local_size_y = {SIDE}, local_size_z = 1) in;
layout(set = 0, binding = 0, std140) uniform Numbers {{ ivec4 numbers[{{numbers}}]; }};
layout(set = 0, binding = 1, std430) restrict buffer State {{ uint state[]; }};
layout(set = 0, binding = 2, std430) restrict buffer Scratch {{ uint scratch[]; }};
layout(set = 0, binding = 3, std430) restrict buffer Tally {{ uint tally[]; }};
layout(set = 0, binding = 4, std430) restrict buffer Io {{ uint io[]; }};

{_CHOOSE}
uint tally_add(uint index, uint word) {{ return atomicAdd(tally[index], word); }}
void tally_or(uint index, uint word) {{ atomicOr(tally[index], word); }}""",
        "void main() {\n    run(gl_WorkGroupID, gl_LocalInvocationID);\n}",
        {
            **_SCALARS,
            **{"vec2u": "uvec2", "vec3u": "uvec3", "vec4i": "ivec4", "vec3f": "vec3"},
            **{"select": "choose", "workgroupBarrier": "barrier", "workgroup": "shared"},
            "private": "",
        },
    ),
    "hlsl": Language(
        ".compute",
        "CSMain",
        f"""\
#pragma kernel CSMain

cbuffer Numbers : register(b0) {{ int4 numbers[{{numbers}}]; }};
RWStructuredBuffer<uint> state : register(u1);
RWStructuredBuffer<uint> scratch : register(u2);
RWStructuredBuffer<uint> tally : register(u3);
RWStructuredBuffer<uint> io : register(u4);

{_CHOOSE}
uint tally_add(uint index, uint word) {{
    uint before;
    InterlockedAdd(tally[index], word, before);
    return before;
}}
void tally_or(uint index, uint word) {{ InterlockedOr(tally[index], word); }}""",
        f"""\
[numthreads({SIDE}, {SIDE}, 1)]
void CSMain(uint3 group : SV_GroupID, uint3 local : SV_GroupThreadID) {{
    run(group, local);
}}""",
        {
            **_SCALARS,
            **{"vec2u": "uint2", "vec3u": "uint3", "vec4i": "int4", "vec3f": "float3"},
            **{"select": "choose", "workgroupBarrier": "GroupMemoryBarrierWithGroupSync"},
            **{"workgroup": "groupshared", "const": "static const", "private": "static"},
        },
    ),
}

_REWRITES = (
    (r"var<workgroup> (\w+): array<(\w+), (\w+)>;", r"workgroup \2 \1[\3];"),
    (r"var<private> (\w+): array<(\w+), (\w+)> = array\((.*)\);", r"private \2 \1[\3] = {\4};"),
    (r"var<private> ", "private "),
    (r"\bfn (\w+)\((.*)\) -> (\w+) \{", r"\3 \1(\2) {"),
    (r"\bfn (\w+)\((.*)\) \{", r"void \1(\2) {"),
    (r"\b(?:let |var )?(\w+): (bool|[iuf]32|vec\d[iuf])\b", r"\2 \1"),
    (r"\b(\d+)i\b", r"\1"),
)


def source(language: str, kernel: str, numbers: int) -> str:
    """A whole shader."""
    own = LANGUAGES[language]
    kernel = translated(kernel, own.words) if own.words else kernel
    return "\n\n".join([own.head.replace("{numbers}", str(numbers)), kernel, own.tail]) + "\n"


def translated(kernel: str, words: dict[str, str]) -> str:
    """In the syntax of C, with these words in place of WGSL's."""
    lines = (line.partition("//") for line in kernel.splitlines())
    return "\n".join(_line(code, words) + "".join(rest) for code, *rest in lines)


def _line(code: str, words: dict[str, str]) -> str:
    for pattern, replacement in _REWRITES:
        code = re.sub(pattern, replacement, code)
    return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), code)
