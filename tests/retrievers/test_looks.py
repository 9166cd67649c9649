"""Hidden and raised text in the older formats and OpenDocument. LibreOffice saved the samples."""

import gzip
import io
import random
import zipfile
from pathlib import Path

import pytest
from sample_files import texts

from toolrail.documents.readers.looks import marked_rtf

SAMPLES = Path(__file__).with_name("samples")
SPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [
        *((name, name) for name in ("office", "style", "text", "presentation")),
        ("draw", "drawing"),
    ]
)
STYLES = """
<style:style style:name="Gone" style:family="text"><style:text-properties text:display="none"/>
</style:style><style:style style:name="T1" style:family="text" style:parent-style-name="Gone"/>
<style:style style:name="P1" style:family="paragraph"><style:text-properties text:display="none"/>
</style:style><style:style style:name="Up" style:family="text">
<style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="dp1" style:family="drawing-page">
<style:drawing-page-properties presentation:visibility="hidden"/></style:style>"""
LIMIT = """<text:p>At most 10<text:span text:style-name="Up">6</text:span> units<text:span
 text:style-name="T1"> SECRET</text:span> a day.</text:p>"""
SLIDE = "<draw:page {}><draw:frame><draw:text-box>{}</draw:text-box></draw:frame></draw:page>"


def open_document(kind, body):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        package.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
        package.writestr(
            "content.xml",
            f"<office:document-content {SPACES}><office:automatic-styles>{STYLES}"
            f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
            "</office:body></office:document-content>",
        )
    return file.getvalue()


FILES = {
    "groups.rtf": rb"{\rtf1\ansi At most 10{\super 6} units{\v  SECRET \u24213\'3f} a day.\par}",
    "switches.rtf": rb"{\rtf1 At most 10\super 6\nosupersub  units\v SECRET\v0  a \v X\plain day.}",
    "a.odt": open_document(
        "text",
        f'{LIMIT}<text:p text:style-name="P1">SECRET</text:p>'
        '<text:section text:display="none"><text:p>SECRET</text:p></text:section>'
        '<text:p><text:hidden-paragraph text:is-hidden="true"/>SECRET</text:p>',
    ),
    "a.odp": open_document(
        "presentation",
        SLIDE.format("", LIMIT) + SLIDE.format('draw:style-name="dp1"', "<text:p>SECRET</text:p>"),
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_hidden_text_is_left_out_and_a_power_stays_one(read, name):
    assert texts(read(name, FILES[name])) == ["At most 10⁶ units a day."]


def sample(name):
    data = (SAMPLES / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("rules.doc", ["hidden text", "106"]),
        ("slides.ppt.gz", ["hidden slides", "106"]),
        ("plain.doc.gz", []),  # these two raise only the end of 1st
        ("plain.ppt.gz", []),
    ],
)
def test_a_binary_file_warns_of_what_it_has(read, kb, name, faults):
    assert texts(read(name.removesuffix(".gz"), sample(name)))
    warnings = kb.warnings().get(name.removesuffix(".gz"), [])
    assert len(warnings) == len(faults)
    assert all(fault in warning for fault, warning in zip(faults, warnings, strict=True))


def test_rtf_with_neither_stays_as_it_is():
    rng = random.Random(1)
    bits = [b"{", b"}", b"\\", b"\\bin3 ", b"\\'e9", b"\\b0 ", b"\\u8364?", b"a ", b"\n", b"\\*"]
    for _ in range(300):
        data = b"".join(rng.choices(bits, k=30))
        assert marked_rtf(data) == data
