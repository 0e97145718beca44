"""Chooses the headers and helper functions that a piece of C++ needs, so that a file has no others."""

from __future__ import annotations

import re

from hlsflow.support.records import record


@record
class _Need:
    """Code that matches `pattern` needs these headers, and this template of `templates/hls/support`.

    With `appendix_headers`, the template only declares what is long, and its namesake in `templates/hls/appendix`
    defines that out of a reader's way: after the design, or in a project in a header of its own.
    """

    pattern: str
    headers: str = ""
    simulation_headers: str = ""
    template: str = ""
    appendix_headers: str = ""


_NEEDS = (
    _Need(r"\bap_u?int<|\bap_axi[su]<", "ap_int.h"),
    _Need(r"\bap_u?fixed<", "ap_fixed.h"),
    _Need(r"\bhls::stream<", "hls_stream.h"),
    _Need(r"std::(min|max)\b", "algorithm"),
    _Need(r"std::(sqrt|fmod|fabs)\b|\bHUGE_VAL", "cmath"),
    _Need(r"std::printf", simulation_headers="cstdio"),
    _Need(r"std::ldexp", simulation_headers="cmath"),
    _Need(r"hlsflow::raw\b", "ap_int.h ap_fixed.h", template="raw"),
    _Need(r"hlsflow::from_raw\b", "ap_int.h", template="from_raw"),
    _Need(r"hlsflow::bits_of", "ap_int.h", template="bits_of"),
    _Need(r"hlsflow::float_from_bits", "ap_int.h", template="float_from_bits"),
    _Need(r"hlsflow::double_from_bits", "ap_int.h", template="double_from_bits"),
    _Need(r"hlsflow::abs<\d+>", "ap_int.h", template="abs"),
    _Need(r"hlsflow::abs<\d+,", "ap_fixed.h", template="fixed_abs"),
    _Need(r"hlsflow::concat", "ap_int.h", template="concat"),
    _Need(r"hlsflow::floor_divide", "ap_int.h", template="floor_divide"),
    _Need(r"hlsflow::modulo", "ap_int.h", template="modulo"),
    _Need(r"hlsflow::reverse", "ap_int.h", template="reverse"),
    _Need(r"hlsflow::popcount", "ap_int.h", template="popcount"),
    _Need(r"hlsflow::multiply", template="multiply"),
    _Need(r"hlsflow::(divide|remainder)", template="divide"),
    _Need(r"hlsflow::send", template="send"),
    _Need(r"hlsflow::Heap", template="heap"),
    _Need(r"hlsflow::converted", "", "type_traits", "converted"),
    _Need(r"hlsflow::(float_)?text", "ap_int.h", "string", "text", "algorithm cctype cmath cstdlib cstring vector"),
    _Need(r"hlsflow::format", "", "cstdio string", "format"),
    _Need(r"hlsflow::printable", "", "cmath", "printable"),
    _Need(r"hlsflow::print\b", "", "cstdio string", "print"),
    _Need(r"hlsflow::fail", "", "stdexcept string", "fail"),
    _Need(
        r"hlsflow::(run|bound|read|receive|write\b|can_)",
        "hls_stream.h",
        "functional memory vector",
        "tasks",
        "condition_variable exception map mutex stdexcept string thread",
    ),
    _Need(r"hlsflow::(receive|can_)", template="receive"),
    _Need(r"hlsflow::can_", "ap_int.h", "deque map string", "poll"),
    _Need(r"hlsflow::pack_beat", "ap_int.h", template="pack_beat"),
    _Need(r"hlsflow::write_beat", "ap_int.h", template="write_beat"),
)
_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|//.*')


@record
class Support:
    headers: tuple[str, ...]
    simulation_headers: tuple[str, ...]
    templates: tuple[str, ...]
    appendices: tuple[str, ...]
    appendix_headers: tuple[str, ...]
    has_axis: bool
    has_axis_user: bool


def support_for(code: str) -> Support:
    code = _STRING_OR_COMMENT.sub("", code)
    needs = [need for need in _NEEDS if re.search(need.pattern, code)]
    headers = dict.fromkeys(header for need in needs for header in need.headers.split())
    simulation_headers = {header for need in needs for header in need.simulation_headers.split()} - set(headers)
    appendix_headers = {header for need in needs for header in need.appendix_headers.split()}
    return Support(
        headers=tuple(headers),
        simulation_headers=tuple(sorted(simulation_headers)),
        templates=tuple(need.template for need in needs if need.template),
        appendices=tuple(need.template for need in needs if need.appendix_headers),
        appendix_headers=tuple(sorted(appendix_headers.difference(headers, simulation_headers))),
        has_axis=bool(re.search(r"ap_axi[su]<", code)),
        has_axis_user=bool(re.search(r"ap_axi[su]<\d+, [1-9]", code)),
    )
